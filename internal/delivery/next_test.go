package delivery

import (
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/times"
)

// step is something that happens to an App, and the plan of the reconcile that follows.
type step struct {
	after time.Duration
	news  func(*Facts)
	// conflict has the write of the status fail.
	conflict bool
	// plan is in the words of describe.
	plan string
}

func describe(p Plan, now time.Time) string {
	var words []string
	say := func(holds bool, word string) {
		if holds {
			words = append(words, word)
		}
	}
	say(p.CancelInspection, "cancel inspection")
	say(p.StopMonitor, "stop monitor")
	say(p.Operate.Action != None, strings.TrimSpace(string(p.Operate.Action)+" "+string(p.Operate.Revision)))
	say(p.Retry, "retry")
	say(p.Inspect != nil && p.Inspect.Observe, "observe")
	say(p.Inspect != nil && p.Inspect.Resolution == nil, "resolve")
	say(p.Monitor, "monitor")
	say(p.StopExpecting, "stop expecting")
	say(p.Expect, "expect")
	say(p.StopDiagnosis, "stop diagnosis")
	say(p.Diagnose, "diagnose")
	say(!p.Reread.IsZero(), "reread")
	say(p.Keep != nil, "prune")
	say(p.Finish != nil, "finish")
	say(!p.Wake.IsZero(), "wake in "+p.Wake.Sub(now).Round(time.Millisecond).String())
	return strings.Join(words, ", ")
}

// play reconciles the App once per step, as the deployer does, and returns it as it ends up.
func play(t *testing.T, app *appv1.App, steps []step) *appv1.App {
	t.Helper()
	var s State
	f, at := factsOf(app), now
	for i, step := range steps {
		at, f.Findings, f.Recheck = at.Add(step.after), nil, false
		if step.news != nil {
			step.news(f)
		}
		if o := f.Operation.Outcome; o != nil && o.App == nil {
			o.Task, o.App = s.task, f.App
		}
		s = s.Update(f, at)
		if status, _ := s.Status(f, at); !step.conflict {
			change(func(app *appv1.App) { app.Status = *status })(f)
			s = s.Reported()
		}
		operating := s.operating
		var p Plan
		s, p = s.Next(f, at)
		got := describe(p, at)
		if operating && p.CancelOperation {
			got = strings.TrimSuffix("cancel operation, "+got, ", ")
		}
		NewWithT(t).Expect(got).To(Equal(step.plan), "step %d", i+1)
		if p.Operate.Action != None {
			NewWithT(t).Expect(p.CancelOperation).To(BeTrue(), "the last operation's goroutine must not outlive its handle")
			f.Operation = Operation{}
		}
		if p.Diagnose {
			f.Diagnosis = f.App.Status.Delivery.Diagnosis
		}
		if p.StopMonitor {
			f.Health = nil
		}
		if p.Monitor {
			f.Health = new(KnownHealth(&f.App.Status))
		}
	}
	return f.App
}

func change(edits ...edit) func(*Facts) {
	return func(f *Facts) {
		f.App = f.App.DeepCopy()
		for _, apply := range edits {
			apply(f.App)
		}
	}
}

func finds(r *Resolution, seen *Observation) func(*Facts) {
	return func(f *Facts) {
		if f.Findings = (&Findings{Observation: seen}); r != nil {
			f.Findings.Resolution = new(*r)
			f.Findings.Resolution.Generation, f.Findings.Resolution.Inputs = f.App.Generation, f.Inputs
		}
	}
}

func ends(o Outcome) func(*Facts) { return func(f *Facts) { f.Operation.Outcome = new(o) } }

func recheck(f *Facts) { f.Recheck = true }

var (
	install  = admits("a", appv1.OperationInstall, 1)
	nothing  = finds(resolvedTo("a"), observed(absent))
	running  = finds(resolvedTo("a"), observed(complete("a", mine)))
	succeeds = ends(Outcome{Result: Succeeded, Release: complete("a", mine)})
	fails    = ends(Outcome{Result: Failed, Failure: "boom"})
	// admitted takes a new App to the start of its install, and deployed is a restart on a Deployed one.
	admitted = []step{{plan: "observe, resolve"}, {news: nothing, plan: "prune, wake in 5m0s"}, {news: change(install), plan: "install a"}}
	deployed = []step{{plan: "observe"}, {news: running, plan: "monitor, prune, wake in 1h0m0s"}}
)

func then(first []step, more ...step) []step { return append(first[:len(first):len(first)], more...) }

type stories map[string]struct {
	app   *appv1.App
	steps []step
}

func (all stories) run(t *testing.T) {
	for name, story := range all {
		t.Run(name, func(t *testing.T) { play(t, story.app, story.steps) })
	}
}

func TestFromCreationToDeployed(t *testing.T) {
	app := play(t, newApp(), then(admitted, step{news: succeeds, plan: "monitor, prune, wake in 1h0m0s"}))
	NewWithT(t).Expect(app.Status.Ready().Reason).To(BeEquivalentTo(appv1.ReasonDeployed))
}

func TestOperations(t *testing.T) {
	retryNow := change(func(app *appv1.App) { app.Status.Admission.RetryAfter = times.Micro(now) })
	stories{
		"a restart goes on with the admitted revision, not the desired one": {newApp(install, desires("b")), []step{{plan: "install a"}}},
		"a pause holds an admission":                                        {newApp(install, paused), []step{{plan: "observe"}}},
		"a cordon holds it until it ends": {newApp(install, cordoned(now.Add(time.Minute))), []step{
			{plan: "observe, wake in 1m0s"}, {news: nothing, plan: "prune, wake in 1m0s"}, {after: time.Minute, plan: "install a"},
		}},
		"a pause leaves a running operation alone": {newApp(), then(admitted, step{news: change(paused)})},
		"a new admission starts only once the old operation has ended": {newApp(), then(admitted,
			step{news: change(admits("b", appv1.OperationInstall, 2)), plan: "cancel operation"},
			step{news: ends(Outcome{Result: Cancelled}), plan: "install b"},
		)},
		"an outcome that is not stored yet is not delivered again": {newApp(), then(admitted,
			step{news: succeeds, conflict: true}, step{plan: "monitor, prune, wake in 1h0m0s"},
		)},
		"failures back off": {newApp(), then(admitted,
			step{news: fails, plan: "prune, wake in 2s"}, step{after: 2 * time.Second, plan: "install a, retry"},
			step{news: fails, plan: "prune, wake in 4s"},
		)},
		"the scheduler ends a backoff, once": {newApp(), then(admitted,
			step{news: fails, plan: "prune, wake in 2s"}, step{news: retryNow, plan: "install a, retry"},
			step{news: fails, plan: "prune, wake in 4s"},
		)},
		"objects that become ready shorten it": {newApp(), then(admitted,
			step{news: fails, plan: "prune, wake in 2s"}, step{after: 2 * time.Second, plan: "install a, retry"},
			step{news: fails, plan: "prune, wake in 4s"}, step{news: func(f *Facts) { f.Operation.BecameReady = true }, plan: "prune, wake in 2s"},
		)},
		"an edit that leaves the revision ends it": {newApp(), then(admitted,
			step{news: fails, plan: "prune, wake in 2s"}, step{news: change(edited), plan: "observe, resolve, wake in 2s"},
			step{news: nothing, plan: "install a"},
		)},
		"after an obstacle, only an observation clears the way": {newApp(), then(admitted,
			step{news: ends(Outcome{Result: Obstructed, Obstacle: unreachable("").Obstacle}), plan: "prune, wake in 2s"},
			step{after: 2 * time.Second, plan: "observe"}, step{news: nothing, plan: "install a, retry"},
		)},
		"after a withdrawal the earlier layers are read until they are fit": {newApp(), then(admitted,
			step{news: ends(Outcome{Result: Withdrawn, Evidence: Evidence{Hold: &appv1.Hold{Layer: "core"}}}), plan: "observe"},
			step{news: finds(resolvedTo("a"), &Observation{Observation: absent, Hold: &appv1.Hold{Layer: "core"}}), plan: "prune, wake in 2s"},
			step{after: 2 * time.Second, plan: "observe"}, step{news: nothing, plan: "prune, wake in 5m0s"},
		)},
		"another chart's release is not adopted again": {newApp(runs("a"), unowned), []step{
			{plan: "adopt, monitor"}, {news: ends(Outcome{Result: Declined}), plan: "observe"},
		}},
	}.run(t)
}

func TestInspections(t *testing.T) {
	down := &Resolution{Problem: &appv1.Problem{Reason: appv1.ReasonFailed}, InRepository: true}
	invalid := &Resolution{Problem: &appv1.Problem{Reason: appv1.ReasonInvalid}}
	ranged := func(app *appv1.App) { app.Spec.Version = "^1" }
	stories{
		"a restart does not resolve what is resolved": {newApp(runs("a")), deployed},
		"none starts before the finalizer is there":   {newApp(func(app *appv1.App) { app.Finalizers = nil }), []step{{}}},
		"an idle release is read now and then":        {newApp(runs("a")), then(deployed, step{after: time.Hour, plan: "observe"})},
		"an annotation asks for a read":               {newApp(runs("a")), then(deployed, step{news: change(annotated("a", "b")), plan: "observe, reread"})},
		"so does a new kubeconfig":                    {newApp(runs("a")), then(deployed, step{news: func(f *Facts) { f.KubeConfig = "2" }, plan: "stop monitor, observe"})},
		"new inputs are resolved":                     {newApp(runs("a")), then(deployed, step{news: func(f *Facts) { f.Inputs = "new" }, plan: "observe, resolve"})},
		"a recheck during a read causes another":      {newApp(runs("a")), []step{{plan: "observe"}, {news: recheck}, {news: running, plan: "observe"}}},
		"what was found before an edit is dropped": {newApp(), []step{
			{plan: "observe, resolve"}, {news: change(edited), plan: "cancel inspection"}, {news: nothing, plan: "observe, resolve"},
		}},
		"an admission does not wait for a read": {newApp(desires("a")), []step{
			{plan: "observe"}, {news: change(install), plan: "cancel inspection, install a"}, {news: nothing},
		}},
		"a release is not read during an operation": {newApp(), then(admitted, step{news: change(edited), plan: "resolve"})},
		"one that cannot be finished backs off, until an edit": {newApp(), []step{
			{plan: "observe, resolve"}, {news: finds(nil, nil), plan: "wake in 2s"}, {news: change(edited), plan: "observe, resolve"},
		}},
		"an unreachable cluster is asked again": {newApp(), []step{
			{plan: "observe, resolve"}, {news: finds(resolvedTo("a"), unreachable("")), plan: "wake in 2s"}, {after: 2 * time.Second, plan: "observe"},
		}},
		"so is a repository": {newApp(), []step{
			{plan: "observe, resolve"}, {news: finds(down, observed(absent)), plan: "prune, wake in 2s"}, {after: 2 * time.Second, plan: "resolve"},
		}},
		"a problem in watched objects is not": {newApp(), []step{
			{plan: "observe, resolve"}, {news: finds(invalid, observed(absent)), plan: "prune, wake in 5m0s"},
		}},
		"ranges are resolved on the interval's beat": {newApp(runs("a"), ranged), []step{
			{plan: "observe, resolve"}, {news: running, plan: "monitor, prune, wake in 54.321s"},
		}},
		"with --adopt-only nothing is delivered or pruned": {newApp(install), []step{
			{news: func(f *Facts) { f.AdoptOnly = true }, plan: "observe, resolve"}, {news: nothing, plan: "wake in 5m0s"},
			{after: 5 * time.Minute, plan: "observe, resolve"},
		}},
	}.run(t)
}

func TestMonitors(t *testing.T) {
	stabilising := then(deployed, step{news: change(watchedUntil(now.Add(time.Minute))), plan: "prune, wake in 1m0s"})
	reads := func(f *Facts) { f.Health.Watching, f.Health.ReadAt = true, now.Add(time.Minute) }
	superseded := func(f *Facts) { f.Health.Superseded = true }
	checked := func(app *appv1.App) { app.Status.HealthChecks = []appv1.HealthCheck{{Kind: "Widget"}} }
	expecting := func(names ...string) func(*Facts) {
		return change(func(app *appv1.App) {
			app.Status.Expectations = nil
			for _, name := range names {
				app.Status.Expectations = append(app.Status.Expectations, appv1.Expectation{Resource: appv1.Resource{Name: name}})
			}
		})
	}
	stories{
		"it reads at the end of the delay, and stays": {newApp(runs("a")), then(stabilising,
			step{after: time.Minute, plan: "reread, prune, wake in 59m0s"}, step{news: reads, plan: "prune, wake in 59m0s"},
		)},
		"it is replaced once an upgrade has succeeded": {newApp(runs("a")), then(deployed,
			step{news: change(admits("b", appv1.OperationUpgrade, 1)), plan: "upgrade b"}, step{news: superseded},
			step{news: ends(Outcome{Result: Succeeded, Release: complete("b", mine)}), plan: "stop monitor, monitor, prune, wake in 5m0s"},
		)},
		"and with the kubeconfig": {newApp(runs("a")), then(deployed,
			step{news: func(f *Facts) { f.KubeConfig = "2" }, plan: "stop monitor, observe"}, step{news: running, plan: "monitor, prune, wake in 1h0m0s"},
		)},
		"and with the checks": {newApp(runs("a")), then(deployed, step{news: change(checked), plan: "stop monitor, monitor, prune, wake in 1h0m0s"})},
		"but not with another edit": {newApp(runs("a")), then(deployed,
			step{news: change(edited), plan: "observe, resolve"}, step{news: running, plan: "prune, wake in 1h0m0s"},
		)},
		"a release that someone has changed is read again, but not in a loop": {newApp(runs("a")), then(deployed,
			step{news: superseded, plan: "stop monitor, observe, reread, wake in 2s"}, step{news: running, plan: "monitor, prune, wake in 1h0m0s"},
			step{news: superseded, plan: "prune, wake in 2s"},
		)},
		"another shard asks for a read": {newApp(runs("a")), then(deployed,
			step{news: change(func(app *appv1.App) { app.Status.Delivery.RecheckAt = times.Micro(now) }), plan: "observe, reread"},
		)},
		"expectations are followed while they are asked for": {newApp(runs("a")), then(deployed,
			step{news: expecting("x"), plan: "expect, prune, wake in 1h0m0s"}, step{plan: "prune, wake in 1h0m0s"},
			step{news: expecting("x", "y"), plan: "stop expecting, expect, prune, wake in 1h0m0s"},
			step{news: expecting(), plan: "stop expecting, prune, wake in 1h0m0s"},
		)},
	}.run(t)
}

func TestRemovals(t *testing.T) {
	itsTurn := deleted(appv1.RemovalUninstall)
	unknown := func(f *Facts) { f.AbandonErr = errors.New("no answer") }
	stories{
		"a deleted App waits for its turn": {newApp(runs("a"), deleted("")), []step{
			{plan: "wake in 30s"}, {news: change(itsTurn), plan: "uninstall, wake in 30s"},
			{news: fails, plan: "wake in 2s"}, {after: 2 * time.Second, plan: "uninstall, retry, wake in 30s"},
			{news: ends(Outcome{Result: Succeeded}), plan: "finish"},
		}},
		"unless its release must be left": {newApp(runs("a"), deleted("")), []step{
			{news: func(f *Facts) { f.AbandonCause = "the namespace is being deleted" }, plan: "abandon"},
		}},
		"nothing is uninstalled while that is not known": {newApp(runs("a"), itsTurn), []step{{news: unknown}}},
		"a delivery stops all the same": {newApp(), then(admitted,
			step{news: func(f *Facts) { change(deleted(""))(f); unknown(f) }, plan: "cancel operation"},
		)},
		"the finalizer stays until an inspection has ended": {newApp(), []step{
			{plan: "observe, resolve"}, {news: change(itsTurn), plan: "cancel inspection, uninstall, wake in 30s"},
			{news: ends(Outcome{Result: Declined}), plan: "cancel inspection"}, {news: nothing, plan: "finish"},
		}},
		"with --adopt-only the release is left": {newApp(runs("a"), itsTurn), []step{{news: func(f *Facts) { f.AdoptOnly = true }, plan: "finish"}}},
		"without the finalizer nothing is done": {newApp(runs("a"), itsTurn, func(app *appv1.App) { app.Finalizers = nil }), []step{{}}},
	}.run(t)
}

func TestOnlyALongWaitIsReported(t *testing.T) {
	waits := func(what string) func(*Facts) {
		return func(f *Facts) { f.Operation.Waiting, f.Operation.WaitingSince = what, now.Add(time.Second) }
	}
	steps := then(admitted,
		step{after: time.Second, news: waits("a hook"), plan: "wake in 7s"},
		step{after: 10 * time.Second, plan: "diagnose, wake in 10s"},
		step{after: time.Second, news: waits("a Job"), plan: "wake in 9s"},
		step{after: 9 * time.Second, plan: "wake in 10s"},
	)
	for i, want := range []string{"", "a hook", "a hook", "a Job"} {
		NewWithT(t).Expect(play(t, newApp(), steps[:len(admitted)+i+1]).Status.Delivery.Progress).To(Equal(want))
	}
}
