package scenarios

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// localLayers creates two layers for the Apps of localApp, and returns their names.
func localLayers(s *Scenario) (early, late string) {
	early, late = s.ID+"-early", s.ID+"-late"
	// On other scenarios' clusters, these policies would join the layers of their priority and rename them.
	local := func(p *priorityv1.AppPrioritySpec) { p.Clusters = []string{"in-cluster"} }
	s.Create(s.Policy(early, 110, local), s.Policy(late, 210, local))
	return early, late
}

// inNamespace returns the history and the controls of the releases that localApp puts in a namespace.
func inNamespace(s *Scenario, namespace string) *Target {
	target := s.NewTargetWithoutKubeconfig(namespace, s.Management)
	target.ReleaseNamespace = namespace
	return target
}

func TestATenantsIllHealthHoldsOnlyItsOwnApps(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		tenant, neighbour := s.Tenant(), s.TenantNamespace+"-neighbour"
		s.Must(s.Management.CreateNamespace(s.Context(), neighbour))
		s.CrashController(func() { s.Controller.SetFlags("--watch-namespaces=" + tenant + "," + neighbour) })
		grantNamespace(s, tenant, "default")
		grantNamespace(s, neighbour, "default")
		early, late := localLayers(s)
		s.StandardLayers()
		// The second one shares its cluster with a trusted App, which uses the tenant's kubeconfig.
		secret := s.KubeconfigSecret(s.Management.Kubeconfig)
		secret.Namespace = tenant
		db, remote := localApp(s, tenant, "db", early), s.App("cni", Core, ofTenant(s))
		s.Create(secret, db, remote)
		s.AwaitApp(db, HaveReason(appv1.ReasonDeployed))
		s.AwaitApp(remote, HaveReason(appv1.ReasonDeployed))
		tenants := inNamespace(s, tenant)
		takeDown(tenants, "db")
		takeDown(s.Target, "cni")

		own := localApp(s, tenant, "shop", late)
		s.Create(own)
		for _, app := range []*appv1.App{
			localApp(s, s.Namespace, "metrics", late), localApp(s, neighbour, "shop", late),
			s.App("agent", Customer, func(a *appv1.App) { a.Spec.KubeConfig.Secret = &appv1.Reference{Namespace: tenant, Name: secret.Name} }),
		} {
			s.Create(app)
			s.AwaitApp(app, HaveReason(appv1.ReasonDeployed))
		}
		tenants.ExpectUntouched(Start, "shop")
		s.AwaitApp(own, HaveReason(appv1.ReasonWaitingForLayer, "db (unhealthy)"))
		s.AwaitApp(remote, HaveHealth(appv1.ReasonUnhealthy))
	}, OwnController())
}

func TestATenantWaitsForEvidenceOfThePlatform(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		other := s.StartController("--components=deployer", "--shard=other")
		grantNamespace(s, s.Tenant(), "default")
		early, late := localLayers(s)
		cni := localApp(s, s.Namespace, "cni", early, Label(appv1.ShardLabel, "other"))
		s.Create(cni)
		s.AwaitApp(cni, HaveReason(appv1.ReasonDeployed))
		s.Expect(s.Strata("wait", "in-cluster")).To(HaveField("Code", 0))
		platform, tenants := inNamespace(s, s.Namespace), inNamespace(s, s.TenantNamespace)

		other.Kill()
		takeDown(platform, "cni")
		shop := localApp(s, s.TenantNamespace, "shop", late)
		s.Create(shop)
		s.AwaitApp(shop, Or(HaveReason(appv1.ReasonWaitingForLayer, "cni"), HaveReason(appv1.ReasonDeployed)))
		tenants.ExpectHeld(Start)

		s.Must(other.Start(s.Context()))
		platform.Recover("cni")
		s.AwaitApp(shop, HaveReason(appv1.ReasonDeployed))
		s.Must(CheckOrder(slices.Concat(platform.History(), tenants.History()), []string{"cni"}, []string{"shop"}))
	}, OwnController())
}

func TestWaitLeavesOutTheAppsOfNamespacesThatAreNotWatched(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		unwatched := s.Namespace + "-unwatched"
		s.Must(s.Management.CreateNamespace(s.Context(), unwatched))
		early, _ := localLayers(s)
		cni := localApp(s, s.Namespace, "cni", early)
		s.Create(localApp(s, unwatched, "stray", early), cni)
		s.AwaitApp(cni, HaveReason(appv1.ReasonDeployed))

		s.Expect(s.Strata("wait", "in-cluster", "--timeout=1m")).To(HaveField("Code", 0))
		s.Expect(s.Strata("why", "stray", "-n", unwatched)).To(HaveField("Stderr", ContainSubstring("--watch-namespaces="+s.Namespace)))
	}, OwnController())
}

// ofTenant moves an App to the tenant's namespace.
func ofTenant(s *Scenario) AppOption {
	return func(a *appv1.App) { a.Namespace, a.Spec.CatalogNamespace = s.TenantNamespace, s.Namespace }
}

func TestATenantsClusterKeepsNoFleetsTurn(t *testing.T) {
	for name, place := range map[string]func(*Scenario, *Target) AppOption{
		"labelled": func(s *Scenario, theirs *Target) AppOption {
			grantNamespace(s, s.TenantNamespace, "default")
			theirs.ReleaseNamespace = s.TenantNamespace
			return func(a *appv1.App) { InCluster(a); a.Name = "cni" }
		},
		"remote": func(s *Scenario, theirs *Target) AppOption {
			secret := theirs.KubeconfigSecret(s.Management.Kubeconfig)
			secret.Namespace = s.TenantNamespace
			s.Create(secret)
			return func(*appv1.App) {}
		},
	} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				s.Tenant()
				// By its name, the tenant's cluster would go first.
				theirs, ours := s.NewTargetWithoutKubeconfig("a", s.Management), s.NewTarget("b", s.Management)
				placed := place(s, theirs)
				app := theirs.App("cni", Core, ofTenant(s), placed)
				s.Create(s.Policy(Core, 100, oneClusterAtOnce), app, ours.App("cni", Core))
				s.AwaitApp(app, HaveReason(appv1.ReasonDeployed))
				ours.AwaitUp()

				theirs.Hold("cni")
				s.Update(app, func() { Values("marker: stuck")(app) })
				theirs.AwaitWorkload(Start, "cni", localcluster.Restarted)
				ours.Edit("cni", Values("marker: b"))
				ours.AwaitMarker("cni", "b")

				s.Update(app, func() { Values("fail: broken")(app) })
				s.AwaitApp(app, HaveReason(appv1.ReasonFailed))
				ours.Edit("cni", Values("marker: c"))
				ours.AwaitMarker("cni", "c")
			}, OwnController())
		})
	}
}
