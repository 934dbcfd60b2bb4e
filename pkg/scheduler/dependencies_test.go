package scheduler_test

import (
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

func TestRequirements(t *testing.T) {
	cases{
		"hold an App until the version is deployed": func(w *world) {
			w.add("shop", customer, requires("db@>=2"))
			w.expectReason("shop", appv1.ReasonWaitingForDependency, "db (does not exist)")
			w.add("db", defaults)
			w.converge()
			w.expectReason("shop", appv1.ReasonWaitingForDependency, "version 1.0.0 is not in >=2")
			w.edit("db", version("v2.1.0-gs1"))
			w.converge()
			w.expectReason("shop", appv1.ReasonDeployed)
		},
		"one alternative is enough": func(w *world) {
			w.add("shop", customer, func(app *appv1.App) {
				app.Spec.Dependencies.RequiresOneOf = []appv1.Alternatives{{"mysql", "postgres"}}
			})
			w.expectReason("shop", appv1.ReasonWaitingForDependency, "one of mysql (does not exist), postgres")
			w.add("postgres", defaults)
			w.converge()
			w.expectReason("shop", appv1.ReasonDeployed)
		},
		"outlast an open gate": func(w *world) {
			w.layer(core, "maxWait: 1m")
			w.add("db", core)
			w.add("shop", customer, requires("db"))
			w.add("blog", customer)
			w.pass(time.Hour)
			w.expectActed("db blog")
		},
		"order nothing inside a layer": func(w *world) {
			w.add("db", customer)
			w.add("shop", customer, requires("db"))
			w.expectSettled("db")
			w.expectReason("shop", appv1.ReasonInvalid, "the same layer", "match: [{name: db}] and a priority below 1000")
			w.policy("databases", "priority: 999, match: [{name: db}]")
			w.converge()
			w.expectReason("shop", appv1.ReasonDeployed)
		},
		"a range that cannot be read is refused": func(w *world) {
			w.add("shop", customer, requires("db@newest"))
			w.expectReason("shop", appv1.ReasonInvalid, `"db@newest"`)
		},
		"a running App is left alone when its requirement goes": func(w *world) {
			w.add("db", defaults)
			w.add("shop", customer, requires("db"))
			w.converge()
			w.delete("db")
			w.converge()
			w.expectReason("shop", appv1.ReasonDeployed)
		},
	}.run(t)
}

func TestDependsOn(t *testing.T) {
	ignored := func(w *world, name string) *metav1.Condition {
		return meta.FindStatusCondition(w.app(name).Status.Conditions, appv1.ConditionDependencyIgnored)
	}
	cases{
		"waits for a name that does not exist, for ever": func(w *world) {
			w.add("shop", customer, dependsOn("shop, db,"))
			w.pass(24 * time.Hour)
			w.expectReason("shop", appv1.ReasonWaitingForDependency, "waiting for db (does not exist)")
			w.add("db", defaults)
			w.converge()
			w.expectReason("shop", appv1.ReasonDeployed)
			w.Expect(ignored(w, "shop")).To(BeNil())
		},
		"is ignored towards the same layer, a later one, or another cluster": func(w *world) {
			w.add("cni other/dns", core)
			w.add("shop", customer)
			w.add("dns", core, dependsOn("cni,shop,other-dns"))
			w.expectSettled("cni dns other/dns")
			w.Expect(ignored(w, "dns").Message).To(And(
				ContainSubstring("cni (layer core), shop (layer customer), other-dns (another cluster)"), ContainSubstring("strata import")))
		},
		"may name a HelmRelease": func(w *world) {
			w.helmReleases["cilium"] = &helmv2.HelmRelease{}
			w.add("dns", core, dependsOn("cilium"), annotated(appv1.DependsOnHelmReleaseAnnotation, "true"))
			w.expectSettled("")
			w.expectReason("dns", appv1.ReasonWaitingForDependency, "HelmRelease cilium (not Ready)")
			w.helmReleases["cilium"].Status.Conditions = []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}}
			w.expectActed("dns")
		},
	}.run(t)
}

func TestConflicts(t *testing.T) {
	cases{
		"the newer App loses, and holds nothing": func(w *world) {
			w.add("nginx", core, conflictsWith("haproxy"))
			w.pass(time.Second)
			w.add("haproxy", core)
			w.add("shop", customer)
			w.converge()
			w.expectReason("haproxy", appv1.ReasonConflict, "nginx")
			w.expectReason("shop", appv1.ReasonDeployed)
		},
		"an installed App wins, until it is really gone": func(w *world) {
			w.add("nginx", core, paused)
			w.pass(time.Second)
			w.add("haproxy", core)
			w.converge()
			w.edit("nginx", resumed, conflictsWith("haproxy"))
			w.delete("haproxy")
			w.expectSettled("haproxy")
			w.remove("haproxy")
			w.expectSettled("nginx")
		},
		"a version outside the range is no conflict": func(w *world) {
			w.add("haproxy", core)
			w.add("nginx", core, conflictsWith("haproxy@<1"))
			w.expectSettled("haproxy nginx")
		},
		"an App that has lost excludes no other": func(w *world) {
			w.add("a", core)
			w.add("b", core, conflictsWith("a", "c"))
			w.add("c", core)
			w.expectSettled("a c")
		},
		"nobody wins while the other may be installed": func(w *world) {
			w.add("b", core)
			w.converge()
			w.add("a", core, conflictsWith("b"), func(app *appv1.App) { app.CreationTimestamp = metav1.Time{} })
			w.restore()
			w.resolve("a")
			w.expectSettled("")
		},
	}.run(t)
}

func TestClaims(t *testing.T) {
	// The Apps "shop" and "prod-shop" both name the release "shop".
	cases{
		"the older App gets the release": func(w *world) {
			w.add("shop", customer)
			w.pass(time.Second)
			w.add("prod/shop", customer)
			w.expectSettled("shop")
			w.expectReason("prod/shop", appv1.ReasonConflict, "org/shop")
		},
		"the holder keeps it, and hands it over when deleted": func(w *world) {
			w.add("shop", customer)
			w.converge()
			w.add("prod/shop", customer, func(app *appv1.App) { app.CreationTimestamp = metav1.Time{} })
			w.expectReason("prod/shop", appv1.ReasonConflict)
			w.delete("shop")
			w.expectSettled("")
			w.remove("shop")
			w.expectSettled("")
			w.expectReason("prod/shop", appv1.ReasonDeployed)
			w.Expect(w.releases).To(HaveLen(1))
		},
		"deleting the loser uninstalls nothing": func(w *world) {
			w.add("shop", customer)
			w.converge()
			w.add("prod/shop", customer)
			w.delete("shop")
			w.pass(time.Second)
			w.delete("prod/shop")
			w.expectSettled("shop")
		},
	}.run(t)
}

func TestDeadlocks(t *testing.T) {
	expectDeadlock := func(w *world, texts ...string) {
		w.THelper()
		w.converge()
		stalled := w.condition(priorityv1.ConditionStalled)
		w.Expect(stalled).To(And(HaveField("Status", metav1.ConditionTrue), HaveField("Reason", "Deadlock")))
		for _, text := range texts {
			w.Expect(stalled.Message).To(ContainSubstring(text))
		}
	}
	cases{
		"an expected App in a later layer": func(w *world) {
			w.layer(core, "expect: {apps: [certs]}")
			w.threeLayers()
			expectDeadlock(w, "certs (expected, but lies in the later layer defaults)", "make the policy core match certs")
		},
		"a required App in a later layer": func(w *world) {
			w.threeLayers()
			w.edit("cni", requires("shop"))
			expectDeadlock(w, "requires shop, which lies in the later layer customer", "a priority below 100")
		},
		"an App that only a held bundle could create": func(w *world) {
			w.add("cni", core, dependsOn("crds"))
			w.add("extras", defaults, asBundle)
			expectDeadlock(w, "cni needs crds", "extras", "{bundle: true}")
		},
		"none while a bundle is on its way": func(w *world) {
			w.add("cni", core, dependsOn("crds"))
			w.add("basics", core, asBundle)
			w.add("extras", defaults, asBundle)
			w.expectSettled("basics")
			w.Expect(w.results[home].Deadlocks).To(BeEmpty())
		},
	}.run(t)
}
