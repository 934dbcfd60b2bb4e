package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// newAdministrator returns a kubeconfig for a new user, and the binding that gives the user all rights.
func newAdministrator(s *Scenario, name string) ([]byte, *rbacv1.ClusterRoleBinding) {
	s.T.Helper()
	user := s.ID + "-" + name
	config, err := s.Management.UserConfig(user)
	s.Must(err)
	kubeconfig, err := localcluster.Kubeconfig(config)
	s.Must(err)
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: user},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	}
	s.Create(binding)
	return kubeconfig, binding
}

func TestKubeconfigArrivesLateAndRotates(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		late := s.NewTargetWithoutKubeconfig("late", s.Management)
		s.Create(late.App("cni", Core), late.App("shop", Customer))
		late.AwaitReason("cni", appv1.ReasonWaitingForCluster, late.ClusterName+"-kubeconfig")
		expectWhy(s, late.AppName("shop"), "kubectl create secret generic "+late.ClusterName+"-kubeconfig")
		late.ExpectHeld(Start)

		old, oldRights := newAdministrator(s, "old")
		secret := late.KubeconfigSecret(old)
		s.Create(secret)
		late.AwaitDeployed("cni", "shop")
		late.ExpectOrder(Start, "cni", "shop")

		// The key kubeConfig goes before the key value.
		mark := late.Mark()
		rotated, _ := newAdministrator(s, "new")
		s.Update(secret, func() { secret.Data["kubeConfig"] = rotated })
		s.Remove(oldRights)
		late.ExpectHeld(mark)
		s.Expect(late.Get("shop")).To(HaveReason(appv1.ReasonDeployed))

		late.Edit("shop", Values("marker: rotated"))
		late.AwaitMarker("shop", "rotated")
		late.AwaitDeployed("shop")
	})
}

func TestRotationReachesARolloutUnderWay(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		remote := s.NewTargetWithoutKubeconfig("remote", s.Management)
		old, oldRights := newAdministrator(s, "old")
		secret := remote.KubeconfigSecret(old)
		remote.Hold("shop")
		app := remote.App("shop", Core)
		if s.Backend == appv1.BackendFlux {
			// helm-controller keeps the old credentials until its wait times out.
			Timeout("15s")(app)
		}
		s.Create(secret, app)
		remote.AwaitWorkload(Start, "shop", localcluster.Created)

		rotated, _ := newAdministrator(s, "new")
		s.Update(secret, func() { secret.Data["value"] = rotated })
		s.Remove(oldRights)
		remote.Recover("shop")
		remote.AwaitDeployed("shop")
		s.Expect(remote.History().Workloads().Type(localcluster.Restarted, localcluster.Deleted)).To(BeEmpty())
	})
}
