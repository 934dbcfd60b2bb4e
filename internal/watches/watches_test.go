package watches

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

func TestUntilSaysWhyItEndedAndStopsTheWatch(t *testing.T) {
	pod := func(name string) *corev1.Pod { return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}} }
	for name, tc := range map[string]struct {
		then func(*watch.FakeWatcher, context.CancelFunc)
		want OmegaMatcher
	}{
		"done":   {func(w *watch.FakeWatcher, _ context.CancelFunc) { w.Add(pod("last")) }, Succeed()},
		"closed": {func(w *watch.FakeWatcher, _ context.CancelFunc) { w.Stop() }, Succeed()},
		"error event": {
			func(w *watch.FakeWatcher, _ context.CancelFunc) {
				w.Error(&apierrors.NewServiceUnavailable("down").ErrStatus)
			},
			Satisfy(apierrors.IsServiceUnavailable),
		},
		"expired": {
			func(w *watch.FakeWatcher, _ context.CancelFunc) {
				w.Error(&apierrors.NewResourceExpired("old").ErrStatus)
			},
			Satisfy(Expired),
		},
		"cancelled": {func(_ *watch.FakeWatcher, cancel context.CancelFunc) { cancel() }, MatchError(context.Canceled)},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			watcher := watch.NewFake()
			go func() {
				watcher.Add(pod("first"))
				tc.then(watcher, cancel)
			}()
			open := func(context.Context, metav1.ListOptions) (watch.Interface, error) { return watcher, nil }
			g.Expect(Until(ctx, open, metav1.ListOptions{}, func(_ watch.EventType, p *corev1.Pod) (bool, error) {
				return p.Name == "last", nil
			})).To(tc.want)
			g.Expect(watcher.IsStopped()).To(BeTrue())
		})
	}
}
