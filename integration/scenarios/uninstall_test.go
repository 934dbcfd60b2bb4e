package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestDeletingAnAppUninstallsItsReleaseAndNoOther(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		values := s.Secret("web", "marker: a")
		s.Create(values, s.App("web", Core, UserConfig(values)), s.App("other", Core))
		s.AwaitDeployed("web", "other")
		mark := s.Mark()

		s.Delete("web")
		s.AwaitGone("web")
		s.Expect(s.Running("web").Type).To(Equal(localcluster.Deleted))
		s.ExpectUntouched(mark, "other")

		s.Delete("other")
		s.AwaitGone("other")
		s.Eventually(func() string { return s.Layers().Name }).Should(BeEmpty(), "the ClusterLayers outlived its last App")
		secretsIn := func(namespace string) []corev1.Secret {
			var secrets corev1.SecretList
			s.Must(s.Client.List(s.Context(), &secrets, client.InNamespace(namespace)))
			return secrets.Items
		}
		s.Expect(secretsIn(s.ReleaseNamespace)).To(BeEmpty())
		s.Expect(secretsIn(s.Namespace)).To(ConsistOf(HaveField("Name", values.Name), HaveField("Name", s.ClusterName+"-kubeconfig")))
	})
}

func TestAnAppCanBeDeletedWhileItInstallsOrWaits(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("cni")
		s.Create(s.App("cni", Core, Timeout("60m")), s.App("shop", Customer))
		s.AwaitWorkload(Start, "cni", localcluster.Created)
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer)

		s.Delete("shop", "cni")
		s.AwaitGone("shop", "cni")
		s.Expect(s.Running("cni").Type).To(Equal(localcluster.Deleted))
		s.ExpectUntouched(Start, "shop")

		// Nothing is left in the way of a new App of the same name.
		s.Recover("cni")
		mark := s.Mark()
		s.Create(s.App("cni", Core))
		s.AwaitDeployed("cni")
		s.Expect(s.Since(mark).Records().Type(localcluster.Created)).To(ConsistOf(HaveField("Revision", 1)))
	})
}
