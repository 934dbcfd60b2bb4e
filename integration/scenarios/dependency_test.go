package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
)

func requiring(apps ...appv1.Dependency) AppOption {
	return func(a *appv1.App) { a.Spec.Dependencies.RequiresDeployed = apps }
}

func TestRequirementsHoldAnAppUntilTheyAreDeployedInRange(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("blog", Customer), s.App("shop", Customer, requiring("db@>=2.0.0"), func(a *appv1.App) {
			a.Spec.Dependencies.RequiresOneOf = []appv1.Alternatives{{"nginx", "envoy"}}
		}))
		s.AwaitDeployed("blog")
		s.AwaitReason("shop", appv1.ReasonWaitingForDependency, "db (does not exist)", "one of nginx")
		expectWhy(s, s.AppName("shop"), "does not exist", "kubectl edit app "+s.AppName("shop"), "strata override")

		s.Create(s.App("envoy", Core), s.App("db", Defaults))
		s.AwaitReason("shop", appv1.ReasonWaitingForDependency, "version 1.0.0 is not in >=2.0.0")
		expectWhy(s, s.AppName("shop"), "kubectl edit app "+s.AppName("db"))
		s.ExpectHeld(Start, "shop")

		s.Edit("db", Version("2.0.0"))
		s.AwaitDeployed("shop")
		s.ExpectOrder(Start, "envoy", "db", "shop")

		// Losing a requirement leaves a running release alone.
		mark := s.Mark()
		s.Delete("db")
		s.AwaitGone("db")
		s.ExpectHeld(mark, "shop")
	})
}

func TestARequirementInTheSameLayerIsInvalidUntilAPolicyMovesIt(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("db", Customer), s.App("shop", Customer, requiring("db")))
		s.AwaitDeployed("db")
		s.AwaitReason("shop", appv1.ReasonInvalid, "the same layer", "match: [{name: db}]", "a priority below 1000")
		expectWhy(s, s.AppName("shop"), `"priority":999,"match":[{"name":"db"}]`)
		s.ExpectHeld(Start, "shop")
		mark := s.Mark()

		s.Create(s.Policy("databases", 999, func(p *priorityv1.AppPrioritySpec) { p.Match = []priorityv1.Term{{Name: "db"}} }))
		s.AwaitDeployed("shop")
		s.ExpectUntouched(mark, "db")
	})
}

func TestOfTwoConflictingAppsOnlyOneIsEverInstalled(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("calico", Core, func(a *appv1.App) { a.Spec.Dependencies.ConflictsWith = []appv1.Dependency{"cilium"} }))
		s.AwaitDeployed("calico")
		s.Create(s.App("cilium", Core), s.App("shop", Customer))
		s.AwaitReason("cilium", appv1.ReasonConflict, "calico")
		s.AwaitEvent("cilium", "Warning Conflict")
		s.AwaitDeployed("shop")
		s.ExpectUntouched(Start, "cilium")

		followAdvice(s, s.AppName("cilium"), "kubectl delete app "+s.AppName("calico"))
		s.AwaitDeployed("cilium")
		s.Expect(s.History().Of("cilium").First().ResourceVersion).To(BeNumerically(">", s.Running("calico").ResourceVersion))
	})
}

func TestDependsOnCountsOnlyTowardsAnEarlierLayer(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		dependsOn := func(name string) AppOption { return Annotation(appv1.DependsOnAnnotation, s.AppName(name)) }
		s.StandardLayers()
		s.Hold("db")
		s.Create(s.App("db", Customer), s.App("shop", Customer, dependsOn("db")), s.App("blog", Customer, dependsOn("certs")))
		s.AwaitDeployed("shop")
		s.AwaitEvent("shop", "Warning", s.AppName("db"), "strata import")
		s.AwaitReason("blog", appv1.ReasonWaitingForDependency, "certs")
		s.ExpectUntouched(Start, "blog")

		s.Create(s.App("certs", Defaults))
		s.AwaitDeployed("blog")
		s.ExpectOrder(Start, "certs", "blog")
	})
}

func TestADeadlockOnAHeldBundleIsNamedAndItsFixWorks(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("exporter", Defaults, Annotation(appv1.DependsOnAnnotation, s.AppName("crds"))),
			bundleOf(s, "security", Customer, "{crds: {layer: core}}"))
		s.Eventually(func() *metav1.Condition { return awaitStalled(s, metav1.ConditionTrue) }).Should(And(HaveField("Reason", "Deadlock"),
			HaveField("Message", And(ContainSubstring(s.AppName("crds")), ContainSubstring(s.AppName("security")), ContainSubstring("bundle: true")))))
		expectWhy(s, s.AppName("exporter"), s.AppName("security"), `"priority":199,"match":[{"bundle":true}]`)
		s.ExpectUntouched(Start)

		s.Create(s.Policy("bundles", 199, func(p *priorityv1.AppPrioritySpec) { p.Match = []priorityv1.Term{{Bundle: new(true)}} }))
		s.AwaitDeployed("exporter")
		s.ExpectOrder(Start, "crds", "exporter")
		awaitStalled(s, metav1.ConditionFalse)
	}, OwnController("--stall-after=1s"))
}
