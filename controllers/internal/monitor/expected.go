package monitor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

func objectOf(e appv1.Expectation) health.Object {
	o := health.Object{
		GVK: schema.FromAPIVersionAndKind(e.APIVersion, e.Kind), Namespace: cmp.Or(e.Namespace, metav1.NamespaceDefault), Name: e.Name,
		Rules: judge.Rules{Expected: true},
	}
	if e.Check != (appv1.HealthCheck{}) {
		o.Rules.Check = &e.Check
	}
	return o
}

// ReadExpected reads an object that the App has been asked to follow, and returns what is wrong with it, or "".
func (w *Watcher) ReadExpected(ctx context.Context, app *appv1.App, e appv1.Expectation) (string, error) {
	to, err := w.Connect(ctx, app, w.Accepted(app))
	if err != nil {
		return "", err
	}
	o := objectOf(e)
	problem, err := health.Check(ctx, to.Target, []health.Object{o})
	return withoutName(o, problem), err
}

func withoutName(o health.Object, problem string) string {
	const limit = 500 // A status holds one for each expectation.
	return text.Shorten(strings.TrimPrefix(problem, o.String()+" "), limit)
}

// Expect follows the App's expectations until the job is cancelled. It publishes those that it has an answer to.
func (w *Watcher) Expect(group *work.Group, app *appv1.App, changed func()) *work.Job[[]appv1.ExpectedResource] {
	return work.Go(group, app.Status.Delivery.Expected, changed, func(ctx context.Context, job *work.Job[[]appv1.ExpectedResource]) {
		var following sync.WaitGroup
		for _, e := range app.Status.Expectations {
			following.Go(func() { w.expect(ctx, app, e, job) })
		}
		following.Wait()
	})
}

func (w *Watcher) expect(ctx context.Context, app *appv1.App, e appv1.Expectation, job *work.Job[[]appv1.ExpectedResource]) {
	o, states := objectOf(e), make(chan health.State)
	go w.watchExpected(ctx, app, o, func(state health.State) {
		select {
		case states <- state:
		case <-ctx.Done():
		}
	})
	isThis := func(found appv1.ExpectedResource) bool { return found.Expectation == e }
	var d damper
	known := slices.IndexFunc(app.Status.Delivery.Expected, isThis)
	if known >= 0 {
		d.shown = app.Status.Delivery.Expected[known].Problem
	}
	var timer <-chan time.Time
	for problem, answered := d.shown, known >= 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-timer:
		case state := <-states:
			// An outage is no loss of the object. No gate opens meanwhile, since each needs a reading.
			if state.Err == nil {
				problem = withoutName(o, state.Unhealthy)
			} else if !answered {
				problem = withoutName(o, "cannot be read: "+target.Explain(state.Err).Error())
			}
		}
		if due := d.update(problem, time.Now()); !due.IsZero() {
			timer = time.After(time.Until(due))
		}
		answered = true
		job.Publish(func(all *[]appv1.ExpectedResource) {
			*all = append(slices.DeleteFunc(slices.Clone(*all), isThis), appv1.ExpectedResource{Expectation: e, Problem: d.shown})
		})
	}
}

// watchExpected gives the object a watch of its own: it may be a Secret among thousands.
func (w *Watcher) watchExpected(ctx context.Context, app *appv1.App, o health.Object, report func(health.State)) {
	for retry := (delivery.Backoff{}); ctx.Err() == nil; {
		to, err := w.Connect(ctx, app, w.Accepted(app))
		if err == nil {
			health.Watch(ctx, to.Target, []health.Object{o}, nil, report)
			return
		}
		report(health.State{Err: err})
		retry.Fail(time.Now(), delivery.ClusterBackoff)
		times.Sleep(ctx, time.Until(retry.Until))
	}
}
