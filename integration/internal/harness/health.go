package harness

import (
	"slices"
	"strings"
	"sync"

	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

var healthStatus = map[string]metav1.ConditionStatus{
	appv1.ReasonHealthy:     metav1.ConditionTrue,
	appv1.ReasonUnhealthy:   metav1.ConditionFalse,
	appv1.ReasonReleaseGone: metav1.ConditionFalse,
	appv1.ReasonUnobserved:  metav1.ConditionUnknown,
}

// HaveHealth matches an App whose condition Healthy has the reason, the status that goes with it, and each of the
// texts in its message.
func HaveHealth(reason string, texts ...string) types.GomegaMatcher {
	return gcustom.MakeMatcher(func(app *appv1.App) (bool, error) {
		healthy := app.Status.Healthy()
		missing := func(text string) bool { return !strings.Contains(healthy.Message, text) }
		return healthy.Reason == reason && healthy.Status == healthStatus[reason] && !slices.ContainsFunc(texts, missing), nil
	}).WithTemplate("Expected the App {{.Actual.Name}} {{.To}} be {{.Data}}\n"+
		"{{with .Actual.Status.Healthy}}Its condition Healthy is {{.Status}}, {{.Reason}}: {{.Message}}{{end}}", append([]string{reason}, texts...))
}

// AwaitHealth waits until the App matches HaveHealth, and returns it.
func (t *Target) AwaitHealth(name, reason string, texts ...string) *appv1.App {
	t.s.T.Helper()
	app := &appv1.App{ObjectMeta: t.s.meta(t.AppName(name))}
	t.s.AwaitApp(app, HaveHealth(reason, texts...))
	return app
}

// Trace returns a function that gives each state that the App has been in from now on, however briefly.
func (t *Target) Trace(name string) func() []*appv1.App {
	t.s.T.Helper()
	watch, err := t.s.Management.Client.Watch(t.s.Context(), &appv1.AppList{},
		client.InNamespace(t.s.Namespace), client.MatchingFields{"metadata.name": t.AppName(name)})
	t.s.Must(err)
	t.s.T.Cleanup(watch.Stop)
	var mu sync.Mutex
	var states []*appv1.App
	go func() {
		for event := range watch.ResultChan() {
			if app, ok := event.Object.(*appv1.App); ok {
				mu.Lock()
				states = append(states, app)
				mu.Unlock()
			}
		}
	}()
	return func() []*appv1.App {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(states)
	}
}
