package scenarios

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// leader is a second controller, which holds the leases of its components while the scenario's own stands by.
type leader struct {
	*Controller
	s *Scenario
	// user tells its requests to the management cluster from the standby's.
	user string
}

func startLeader(s *Scenario, components ...string) *leader {
	s.T.Helper()
	l := &leader{s: s, user: s.ID + "-leader"}
	config, err := s.Management.AuditedConfig(l.user)
	s.Must(err)
	kubeconfig, err := s.Management.WriteKubeconfig(config)
	s.Must(err)
	s.CrashController(func() {
		s.Controller.SetFlags("--leader-elect=true")
		l.Controller = s.StartController("--leader-elect=true", "--kubeconfig="+kubeconfig, "--components="+strings.Join(components, ","))
		for _, component := range components {
			s.Eventually(l.Metrics).WithArguments(s.Context()).Should(ContainSubstring(`leader_election_master_status{name="strata-` + component + `"} 1`))
		}
	})
	return l
}

// writes returns what the leader has asked the management cluster to change, its leases aside, and what anybody
// has asked the target to.
func (l *leader) writes() (management, target []localcluster.Request) {
	management, err := l.s.Management.Requests(l.user)
	l.s.Must(err)
	return slices.DeleteFunc(management, func(r localcluster.Request) bool { return !r.IsWrite() || strings.Contains(r.URI, "/leases") }),
		slices.DeleteFunc(l.s.Writes(), func(r localcluster.Request) bool { return !strings.Contains(r.URI, l.s.ReleaseNamespace) })
}

// expectSilentExit thaws the leader, once the standby has nothing left to do on the target.
func (l *leader) expectSilentExit() {
	s := l.s
	s.T.Helper()
	mark := s.Mark()
	management, target := l.writes()

	l.Thaw()

	s.Eventually(l.Process.Done()).Should(BeClosed())
	s.ExpectUntouched(mark)
	managementAfter, targetAfter := l.writes()
	s.Expect(targetAfter[len(target):]).To(BeEmpty())
	s.Expect(managementAfter[len(management):]).To(BeEmpty())
	s.Expect(l.Process.State().ExitCode()).To(Equal(1))
	s.Expect(l.Log()).To(ContainSubstring("lost the lease"))
}

// freezeInHook has the change start shop's hook, freezes the leader there, and lets the hook end behind its back.
func (l *leader) freezeInHook(change func()) {
	s := l.s
	s.T.Helper()
	mark := s.Mark()
	s.Hold("shop-hook")
	change()
	s.AwaitWorkload(mark, "shop", localcluster.Created)
	l.Freeze()
	s.Recover("shop-hook")
	s.AwaitWorkload(mark, "shop", localcluster.Ready)
}

func addHookedChart(s *Scenario, hook string) AppOption {
	for _, version := range []string{"1.0.0", "1.1.0", "1.2.0"} {
		s.Repository.Add(localcluster.WorkloadChart("hooked", version).WithHook("hook", hook))
	}
	return Chart("hooked")
}

func TestALeaderFrozenInAnUpgradeWritesNothingMore(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		l := startLeader(s, "scheduler", "deployer")
		s.Create(s.App("shop", Core, addHookedChart(s, "pre-upgrade")))
		s.AwaitDeployed("shop")
		l.freezeInHook(func() { s.Edit("shop", Version("1.1.0")) })

		s.Edit("shop", Version("1.2.0"))
		s.AwaitDeployed("shop")

		l.expectSilentExit()
		s.Expect(s.Running("shop").Version).To(Equal("1.2.0"))
	}, OwnController())
}

func TestALeaderFrozenInAnInstallWritesNothingMore(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		l := startLeader(s, "deployer")
		l.freezeInHook(func() { s.Create(s.App("shop", Core, addHookedChart(s, "pre-install"))) })

		s.Edit("shop", Version("1.2.0"))
		s.AwaitDeployed("shop")

		l.expectSilentExit()
	}, OwnController(), Only(appv1.BackendHelm))
}

func TestALeaderFrozenInAnUninstallWritesNothingMore(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		l, hooked := startLeader(s, "deployer"), addHookedChart(s, "pre-delete")
		s.Create(s.App("shop", Core, hooked))
		s.AwaitDeployed("shop")
		l.freezeInHook(func() { s.Delete("shop") })

		s.AwaitGone("shop")
		s.Create(s.App("shop", Core, hooked))
		s.AwaitDeployed("shop")

		l.expectSilentExit()
	}, OwnController(), Only(appv1.BackendHelm))
}

func TestALeaderWhoseLeaseIsGivenAwayExits(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		l := startLeader(s, "deployer")
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "strata-deployer"}}

		s.Update(lease, func() { lease.Spec.HolderIdentity = new("another") })

		s.Eventually(l.Process.Done()).Should(BeClosed())
		s.Expect(l.Log()).To(ContainSubstring("it has been taken away"))
	}, OwnController(), Only(appv1.BackendHelm))
}

func TestAStoppedLeaderReleasesItsLeases(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		l := startLeader(s, "scheduler", "deployer")
		s.Controller.Kill()

		s.Must(l.Stop())

		var leases coordinationv1.LeaseList
		s.Must(s.Client.List(s.Context(), &leases, client.InNamespace(s.Namespace)))
		s.Expect(leases.Items).To(And(HaveLen(2), HaveEach(HaveField("Spec.HolderIdentity", HaveValue(BeEmpty())))))
	}, OwnController(), Only(appv1.BackendHelm))
}

func TestAFrozenSchedulerWritesNothingMore(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		l := startLeader(s, "scheduler")
		s.StandardLayers()
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitWorkload(Start, "cni", localcluster.Created)
		l.Freeze()

		s.Recover("cni")
		s.AwaitDeployed("cni", "shop")

		l.expectSilentExit()
	}, OwnController(), Only(appv1.BackendHelm))
}
