//go:build e2e

package e2e

import (
	"slices"
	"sync"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// history holds what a watch has seen happen, in etcd's order. Each thing is noted the first time only.
type history struct {
	mu     sync.Mutex
	events []string
}

func (h *history) all() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.events)
}

// record notes what describe makes of each change to the objects, from now until the step ends.
func (c *cluster) record(list client.ObjectList, describe func(watch.Event) []string) *history {
	c.must(c.client.List(c.t.Context(), list))
	w, err := c.client.Watch(c.t.Context(), list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
	c.must(err)
	h := &history{}
	go func() {
		for event := range w.ResultChan() {
			h.mu.Lock()
			for _, what := range describe(event) {
				if !slices.Contains(h.events, what) {
					h.events = append(h.events, what)
				}
			}
			h.mu.Unlock()
		}
	}()
	return h
}

// recordPods notes "APP VERSION created", and likewise ready, restarted, deleted and gone.
func (c *cluster) recordPods() *history {
	return c.record(&corev1.PodList{}, func(event watch.Event) (events []string) {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok || pod.Labels["version"] == "" {
			return nil
		}
		note := func(what string, happened bool) {
			if happened {
				events = append(events, pod.Labels["app"]+" "+pod.Labels["version"]+" "+what)
			}
		}
		note("created", event.Type == watch.Added)
		for _, container := range pod.Status.ContainerStatuses {
			note("ready", container.Ready)
			note("restarted", container.RestartCount > 0)
		}
		note("deleted", pod.DeletionTimestamp != nil)
		note("gone", event.Type == watch.Deleted)
		return events
	})
}

// recordFailures notes "APP: ERROR" for each attempt that fails.
func (c *cluster) recordFailures() *history {
	return c.record(&appv1.AppList{}, func(event watch.Event) []string {
		if a, ok := event.Object.(*appv1.App); ok && a.Status.Delivery.Failure != "" {
			return []string{a.Name + ": " + a.Status.Delivery.Failure}
		}
		return nil
	})
}

// expectOrder waits for the events, and wants them to have happened in this order.
func (c *cluster) expectOrder(h *history, events ...string) {
	c.t.Helper()
	c.Eventually(h.all).Should(ContainElements(events))
	c.Expect(slices.DeleteFunc(h.all(), func(e string) bool { return !slices.Contains(events, e) })).To(Equal(events))
}
