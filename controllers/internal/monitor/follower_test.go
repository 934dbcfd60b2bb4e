package monitor

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

func TestALossIsJudgedByWhenItWasSeen(t *testing.T) {
	deployed := time.Unix(1000, 0)
	stable := metav1.NewMicroTime(deployed.Add(time.Second))
	clocks := &priorityv1.LayerClocks{DeployedSince: stable, LastStable: stable, Members: priorityv1.Roster{Latest: metav1.NewMicroTime(deployed)}}

	g := NewWithT(t)
	g.Expect(wasStable(clocks, deployed, stable.Add(time.Millisecond), true)).To(BeTrue())
	g.Expect(wasStable(clocks, deployed, stable.Add(-time.Millisecond), true)).To(BeFalse(), "the layer became stable while the monitor asked")
}
