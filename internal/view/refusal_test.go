package view_test

import (
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

func TestAdviceOnARefusal(t *testing.T) {
	for reason, command := range map[appv1.RefusalReason]string{
		appv1.RefusalNotOwned:      `{"spec":{"takeOwnership":true}}`,
		appv1.RefusalImmutable:     `{"spec":{"upgrade":{"recreate":true}}}`,
		appv1.RefusalIrreplaceable: "kubectl edit app cni",
		appv1.RefusalClusterValues: `{"spec":{"clusterValues":false}}`,
	} {
		g, w := NewWithT(t), twoApps()
		w.Settle()
		w.App("cni").Status.Delivery.Refusal = appv1.Refusal{Reason: reason, Object: appv1.ObjectReference{Kind: "Thing", Name: "data"}}
		w.Fail("cni", "refused")
		w.Schedule()
		g.Expect(why(g, w.Model(), "cni").Fixes).To(ConsistOf(
			And(HaveField("Effect", ContainSubstring("Thing data")), HaveField("Command", ContainSubstring(command)))), string(reason))
	}
}
