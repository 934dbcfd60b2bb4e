package delivery

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

func TestDriftChecksAreSpreadOverTheirInterval(t *testing.T) {
	g := NewWithT(t)
	var perMinute [10]int
	for range 10_000 {
		f := factsOf(newApp())
		f.App.UID, f.DriftInterval = uuid.NewUUID(), 10*time.Minute
		due := f.nextDriftCheck(now)
		perMinute[due.Sub(now)/time.Minute]++
		g.Expect(f.nextDriftCheck(due.Add(-time.Millisecond))).To(Equal(due), "a restart must not move it")
		g.Expect(f.nextDriftCheck(due)).To(Equal(due.Add(f.DriftInterval)))
	}
	g.Expect(perMinute).To(HaveEach(BeNumerically("~", 1000, 200)))
}

func TestADeletedWorkloadDoesNotWaitBehindDriftThatStays(t *testing.T) {
	f := factsOf(newApp(runs("r1")))
	f.DriftInterval, f.App.Status.Admission.Drift = 10*time.Minute, appv1.DriftCorrect
	f.App.Status.Conditions = []metav1.Condition{{Type: appv1.ConditionDrifted, Status: metav1.ConditionTrue}}
	s := State{drift: driftState{due: now.Add(time.Hour), urgent: Backoff{Until: now.Add(5 * time.Minute)}}}
	for gone, wait := range []time.Duration{5 * time.Minute, MinBackoff} {
		var p Plan
		f.Health = &Health{WorkloadGone: gone == 1}
		s.planDrift(&p, f, now)
		NewWithT(t).Expect(p.Wake.Sub(now)).To(Equal(wait))
	}
}
