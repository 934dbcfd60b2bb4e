package delivery

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
)

var crashing = appv1.Diagnosis{Reason: appv1.DiagnosisCrashLoop, Message: "Pod web-1 crashes", Object: appv1.ObjectReference{Kind: "Pod", Name: "web-1"}, Workload: job}

var job = appv1.ObjectReference{Kind: "Job", Name: "web"}

func diagnoses(d appv1.Diagnosis) func(*Facts) { return func(f *Facts) { f.Diagnosis = d } }

func TestAWaitNamesItsPod(t *testing.T) {
	waiting := then(admitted,
		step{news: func(f *Facts) { f.Operation.Waiting, f.Operation.WaitingSince = "Available: 0/1", now }, plan: "wake in 7s"},
		step{after: 7 * time.Second, plan: "diagnose, wake in 3s"},
		step{after: 3 * time.Second, plan: "wake in 10s"},
	)
	found := then(waiting, step{news: diagnoses(crashing), plan: "wake in 10s"})
	hookFails := ends(Outcome{Result: Failed, Failure: "boom", FailedHook: crashing, Release: backend.Observation{Installation: appv1.InstallationIncomplete}})
	starting := appv1.Diagnosis{Reason: appv1.DiagnosisNotReady, Message: "Pod web-2 starts", Workload: job}
	elsewhere := appv1.Diagnosis{Reason: appv1.DiagnosisNotReady, Message: "Pod db-0 starts"}
	for name, test := range map[string]struct {
		steps []step
		ready string
	}{
		"a fault replaces the count": {found, "installing web 1.0.0: Pod web-1 crashes"},
		"progress does not":          {then(waiting, step{news: diagnoses(starting), plan: "wake in 10s"}), "installing web 1.0.0: Available: 0/1; Pod web-2 starts"},
		"the fault ends":             {then(found, step{news: diagnoses(appv1.Diagnosis{}), plan: "wake in 10s"}), "installing web 1.0.0: Available: 0/1"},
		"the wait times out":         {then(found, step{news: fails, plan: "prune, wake in 2s"}), "installing web 1.0.0 failed and will be retried: boom; Pod web-1 crashes"},
		"the wait ends":              {then(found, step{news: succeeds, plan: "monitor, stop diagnosis, prune, wake in 59m50s"}), "version 1.0.0 is deployed"},
		"a Job deletes its Pod as it gives up": {
			then(found, step{news: fails, plan: "prune, wake in 2s"}, step{news: diagnoses(appv1.Diagnosis{}), plan: "prune, wake in 2s"}),
			"installing web 1.0.0 failed and will be retried: boom; Pod web-1 crashes",
		},
		"the retry has got past the hook": {
			then(admitted, step{news: hookFails, plan: "diagnose, prune, wake in 2s"}, step{news: diagnoses(elsewhere), plan: "prune, wake in 2s"}),
			"installing web 1.0.0 failed and will be retried: boom; Pod db-0 starts",
		},
		"a failed hook has been deleted": {
			then(admitted, step{news: hookFails, plan: "diagnose, prune, wake in 2s"}, step{news: diagnoses(starting), plan: "prune, wake in 2s"}),
			"installing web 1.0.0 failed and will be retried: boom; Pod web-1 crashes",
		},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(play(t, newApp(), test.steps).Status.Ready().Message).To(Equal(test.ready))
		})
	}
}

func TestIllHealthNamesItsPodAcrossARestart(t *testing.T) {
	g := NewWithT(t)
	app := play(t, newApp(runs("a")), then(deployed,
		step{news: func(f *Facts) { f.Health = watching(down) }, plan: "diagnose, prune, wake in 1h0m0s"},
		step{news: diagnoses(crashing), plan: "prune, wake in 1h0m0s"},
	))
	g.Expect(app.Status.Healthy().Message).To(Equal("down; Pod web-1 crashes"))

	restart := []step{{plan: "observe, diagnose"}, deployed[1], {plan: "prune, wake in 1h0m0s"}}
	g.Expect(play(t, app, restart).Status).To(Equal(app.Status))

	recovered := play(t, app, then(restart, step{news: func(f *Facts) { f.Health = watching(well) }, plan: "stop diagnosis, prune, wake in 1h0m0s"}))
	g.Expect(recovered.Status.Delivery.Diagnosis).To(BeZero())
}
