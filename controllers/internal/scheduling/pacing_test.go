package scheduling

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/scheduler"
)

func TestOnlyWhatMerelyInformsIsWrittenLate(t *testing.T) {
	const never = -1
	now := time.Now()
	waiting := readiness.Verdict{Reason: appv1.ReasonWaitingForLayer, Message: "a, b"}
	fewer := readiness.Verdict{Reason: appv1.ReasonWaitingForLayer, Message: "a"}
	for name, test := range map[string]struct {
		stored   readiness.Verdict
		decision scheduler.Decision
		outdated time.Duration
		want     time.Duration
	}{
		"no change":                  {waiting, scheduler.Decision{Cause: scheduler.CauseLayer, Verdict: waiting}, 0, never},
		"an action":                  {waiting, scheduler.Decision{Action: scheduler.Adopt, Cause: scheduler.CauseLayer, Verdict: waiting}, 0, 0},
		"a suspension":               {waiting, scheduler.Decision{Suspended: true, Cause: scheduler.CauseStale, Verdict: waiting}, 0, 0},
		"a new reason":               {waiting, scheduler.Decision{Cause: scheduler.CauseLayer, Verdict: readiness.Verdict{Reason: appv1.ReasonStabilising}}, 0, 0},
		"trouble after settling":     {readiness.Settling, scheduler.Decision{Cause: scheduler.CauseClaim, Verdict: readiness.Verdict{Reason: appv1.ReasonConflict}}, 0, 0},
		"a wait after settling":      {readiness.Settling, scheduler.Decision{Cause: scheduler.CauseLayer, Verdict: waiting}, 0, time.Second + settlingDelay},
		"a new message":              {waiting, scheduler.Decision{Cause: scheduler.CauseLayer, Verdict: fewer}, 0, debounce},
		"a message that never rests": {waiting, scheduler.Decision{Cause: scheduler.CauseLayer, Verdict: fewer}, maxDelay, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var stored appv1.AppStatus
			readiness.Set(&stored, test.stored)
			if test.stored == readiness.Settling {
				member.Settling.Set(&stored, now)
			}
			next := stored.DeepCopy()
			readiness.Set(next, test.decision.Verdict)
			next.Admission.Suspended = test.decision.Suspended
			want := now.Add(test.want)
			if test.want == never {
				want = time.Time{}
			}
			d := draft{since: now.Add(-test.outdated)}.revised(next.WaitingFor, now)
			NewWithT(t).Expect(due(&stored, next, &test.decision, d, time.Second)).To(Equal(want))
		})
	}
}

func TestAClockIsNeverMereProgress(t *testing.T) {
	g := NewWithT(t)
	before := &priorityv1.ClusterLayersStatus{Layers: []priorityv1.LayerStatus{{Name: "core"}}}
	after := before.DeepCopy()
	after.Layers[0].Deployed++
	g.Expect(onlyProgress(before, after)).To(BeTrue())
	after.Layers[0].Clocks.DeployedSince = metav1.NowMicro()
	g.Expect(onlyProgress(before, after)).To(BeFalse())
}
