package scheduling

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

var (
	shop = types.NamespacedName{Namespace: "org", Name: "shop"}
	prod = types.NamespacedName{Namespace: "org", Name: "prod"}
)

func shopAt(version string) *appv1.App {
	return &appv1.App{ObjectMeta: metav1.ObjectMeta{
		Namespace: shop.Namespace, Name: shop.Name, ResourceVersion: version, Labels: map[string]string{appv1.ClusterLabel: prod.Name},
	}}
}

func TestALaggingWatchDoesNotUndoOurWrite(t *testing.T) {
	g := NewWithT(t)
	s := newState(priorityv1.Settings{})
	g.Expect(s.observe(shop, shopAt("8"))).To(ConsistOf(prod))
	s.assume(shopAt("10"))
	s.observe(shop, shopAt("9"))
	g.Expect(s.fleet.Get(shop).ResourceVersion).To(Equal("10"))

	s.observe(shop, shopAt("11"))
	s.assume(shopAt("10"))
	g.Expect(s.fleet.Get(shop).ResourceVersion).To(Equal("11"))

	g.Expect(s.observe(shop, nil)).To(ConsistOf(prod))
	s.assume(shopAt("12"))
	g.Expect(s.fleet.Get(shop)).To(BeNil())
}

func TestTheWatchWinsOnceVersionsHaveGoneBackwards(t *testing.T) {
	s := newState(priorityv1.Settings{})
	s.observe(shop, shopAt("8"))
	s.assume(shopAt("10"))
	s.assumed[shop] = time.Now().Add(-assumptionLife)
	s.observe(shop, shopAt("3"))
	NewWithT(t).Expect(s.fleet.Get(shop).ResourceVersion).To(Equal("3"))
}

func TestABarrierIsPassedOnlyByTheWatch(t *testing.T) {
	g := NewWithT(t)
	s := newState(priorityv1.Settings{})
	s.observe(shop, shopAt("8"))
	s.assume(shopAt("9"))
	passed, cancel := s.awaitNext(shopAt("9"))
	s.assume(shopAt("10"))
	s.observe(shop, shopAt("9"))
	g.Expect(passed).NotTo(BeClosed())
	s.observe(shop, shopAt("10"))
	g.Expect(passed).To(BeClosed())
	cancel()
	g.Expect(s.barriers).To(BeEmpty())
}

func TestClocksAndPauseOutliveTheClusterLayers(t *testing.T) {
	g := NewWithT(t)
	s := newState(priorityv1.Settings{})
	layers := &priorityv1.ClusterLayers{
		ObjectMeta: metav1.ObjectMeta{Namespace: prod.Namespace, Name: prod.Name, UID: "1", Annotations: map[string]string{appv1.PausedAnnotation: "true"}},
		Status:     priorityv1.ClusterLayersStatus{Clocks: priorityv1.ClusterClocks{LastChange: metav1.NowMicro()}},
	}
	s.observeLayers(layers)
	s.forgetLayers(prod, layers.UID)
	g.Expect(s.stored(s.clusters[prod]).UID).To(BeEmpty())
	g.Expect(s.clusters[prod].layers(prod)).To(And(HaveField("Annotations", layers.Annotations), HaveField("Status", layers.Status)))
}

func TestATurnIsGivenUpOnlyOnceThatIsStored(t *testing.T) {
	g := NewWithT(t)
	next := types.NamespacedName{Namespace: "org", Name: "qa"}
	rollout := func(cluster types.NamespacedName, pending, active bool) []scheduler.Rollout {
		return []scheduler.Rollout{{Cluster: cluster, Rank: 1, Limits: policy.Limits{{Count: 1}}, Pending: pending, Active: active}}
	}
	turns := newTurns()
	turns.join(prod, rollout(prod, false, true))
	turns.join(next, rollout(next, true, false))
	g.Expect(turns.join(prod, rollout(prod, false, false))).To(BeEmpty())
	g.Expect(turns.of(next)[1].Granted).To(BeFalse())
	g.Expect(turns.settle(prod, rollout(prod, false, false))).To(ConsistOf(next))
	g.Expect(turns.of(next)[1].Granted).To(BeTrue())
}
