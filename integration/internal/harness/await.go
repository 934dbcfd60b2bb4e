package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/times"
)

// HaveReason matches an App whose Ready condition is of its current generation, has the reason, and holds each
// of the texts in its message.
func HaveReason(reason appv1.Reason, texts ...string) types.GomegaMatcher {
	return gcustom.MakeMatcher(func(app *appv1.App) (bool, error) {
		return hasReason(app, reason, texts...), nil
	}).WithTemplate("Expected the App {{.Actual.Name}} of generation {{.Actual.Generation}} {{.To}} be {{.Data}}\n" +
		"{{with .Actual.Status.Ready}}It is {{.Reason}} at generation {{.ObservedGeneration}}: {{.Message}}{{end}}").
		WithTemplateData(fmt.Sprintf("%s %q", reason, texts))
}

func hasReason(app *appv1.App, reason appv1.Reason, texts ...string) bool {
	ready := app.Status.Ready()
	missing := func(text string) bool { return !strings.Contains(ready.Message, text) }
	// A deletion bumps the generation, but a deleted App is not resolved again.
	current := ready.ObservedGeneration == app.Generation || app.DeletionTimestamp != nil && reason != appv1.ReasonDeployed
	return current && ready.Reason == string(reason) && !slices.ContainsFunc(texts, missing)
}

func isDeployed(app *appv1.App) bool { return hasReason(app, appv1.ReasonDeployed) }

func readyOf(app *appv1.App) string {
	ready := app.Status.Ready()
	return ready.Reason + ": " + ready.Message
}

// AwaitApp waits until an App, in any namespace, matches. It need not exist yet. The App is filled in.
func (s *Scenario) AwaitApp(app *appv1.App, matcher types.GomegaMatcher) {
	s.T.Helper()
	refresh := s.follow(app)
	s.Eventually(func() (*appv1.App, error) { return app, refresh() }).WithPolling(glanceInterval).Should(matcher)
}

// AwaitReason waits until the App has the reason, with each of the texts in its message, and returns it.
func (t *Target) AwaitReason(name string, reason appv1.Reason, texts ...string) *appv1.App {
	t.s.T.Helper()
	app := &appv1.App{ObjectMeta: t.s.meta(t.AppName(name))}
	t.s.AwaitApp(app, HaveReason(reason, texts...))
	return app
}

// AwaitDeployed waits until the Apps are Deployed at their generation. An edit of a values object changes no
// generation, so follow that with AwaitMarker.
func (t *Target) AwaitDeployed(names ...string) {
	t.s.T.Helper()
	for _, name := range names {
		t.AwaitReason(name, appv1.ReasonDeployed)
	}
}

// AwaitHeld waits until the App says that it waits for a layer, with each of the texts, and then asserts ExpectHeld.
// It fails at once if the App's release is written to instead.
func (t *Target) AwaitHeld(mark Mark, name string, texts ...string) {
	t.s.T.Helper()
	written := func() bool {
		return len(t.Cluster.Recorder.Events(t.ReleaseNamespace).After(uint64(mark)).Of(name).Writes()) > 0
	}
	t.s.AwaitApp(&appv1.App{ObjectMeta: t.s.meta(t.AppName(name))},
		gcustom.MakeMatcher(func(app *appv1.App) (bool, error) {
			return written() || hasReason(app, appv1.ReasonWaitingForLayer, texts...), nil
		}).WithTemplate("Expected the App {{.Actual.Name}} to wait for a layer, with {{.Data}}", texts))
	t.ExpectHeld(mark, name)
}

// AwaitGone waits until the Apps no longer exist.
func (t *Target) AwaitGone(names ...string) {
	t.s.T.Helper()
	for _, name := range names {
		t.s.Eventually(t.s.follow(&appv1.App{ObjectMeta: t.s.meta(t.AppName(name))})).WithPolling(glanceInterval).
			Should(gomega.MatchError(apierrors.IsNotFound, "IsNotFound"), "the App %s is still there", name)
	}
}

// AwaitUp waits until the cluster's ClusterLayers is Ready.
func (t *Target) AwaitUp() {
	t.s.T.Helper()
	t.awaitReady(gomega.HaveField("Status", metav1.ConditionTrue))
}

// AwaitCluster waits until the condition Ready of the cluster's ClusterLayers has the status and the reason.
func (t *Target) AwaitCluster(status metav1.ConditionStatus, reason string) {
	t.s.T.Helper()
	t.awaitReady(gomega.And(gomega.HaveField("Status", status), gomega.HaveField("Reason", reason)))
}

func (t *Target) awaitReady(matcher types.GomegaMatcher) {
	t.s.T.Helper()
	layers := &priorityv1.ClusterLayers{ObjectMeta: t.s.meta(t.ClusterName)}
	refresh := t.s.follow(layers)
	t.s.Eventually(func() (metav1.Condition, error) {
		err := refresh()
		return ptr.Deref(meta.FindStatusCondition(layers.Status.Conditions, priorityv1.ConditionReady), metav1.Condition{}), err
	}).WithPolling(glanceInterval).Should(matcher, "the condition Ready of the cluster %s", t.ClusterName)
}

// AwaitLayer waits until a layer is in the state, and returns it.
func (t *Target) AwaitLayer(layer string, state priorityv1.LayerState) priorityv1.LayerStatus {
	t.s.T.Helper()
	layers := &priorityv1.ClusterLayers{ObjectMeta: t.s.meta(t.ClusterName)}
	refresh := t.s.follow(layers)
	t.s.Eventually(func() (priorityv1.LayerState, error) {
		err := refresh()
		return t.layerIn(layers, layer).State, err
	}).WithPolling(glanceInterval).Should(gomega.Equal(state), "the state of the layer %s", layer)
	return t.layerIn(layers, layer)
}

// Story returns an App's Kubernetes events, oldest first, each as "Normal Deployed: version 1.0.0 is deployed".
func (t *Target) Story(name string) []string {
	t.s.T.Helper()
	var events corev1.EventList
	t.s.Must(t.s.Client.List(t.s.Context(), &events, client.InNamespace(t.s.Namespace),
		client.MatchingFields{"involvedObject.kind": "App", "involvedObject.name": t.AppName(name)}))
	// An event's name ends in the time of its creation, in nanoseconds, whereas its fields hold whole seconds.
	slices.SortFunc(events.Items, func(a, b corev1.Event) int { return cmp.Compare(a.Name, b.Name) })
	story := make([]string, 0, len(events.Items))
	for i := range events.Items {
		event := &events.Items[i]
		story = append(story, event.Type+" "+event.Reason+": "+event.Message)
	}
	return story
}

// AwaitEvent waits for a Kubernetes event on the App that holds each of the texts, as Story words it.
func (t *Target) AwaitEvent(name string, texts ...string) {
	t.s.T.Helper()
	all := make([]types.GomegaMatcher, 0, len(texts))
	for _, text := range texts {
		all = append(all, gomega.ContainSubstring(text))
	}
	t.s.Eventually(func() []string { return t.Story(name) }).Should(gomega.ContainElement(gomega.And(all...)))
}

// Pass lets time go by, in which something that should not happen would have had its chance.
func (s *Scenario) Pass(d time.Duration) { times.Sleep(s.Context(), d) }
