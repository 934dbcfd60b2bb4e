package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func snapshotsOf(s *Scenario, name string) []corev1.Secret {
	var secrets corev1.SecretList
	s.Must(s.Management.Client.List(s.Context(), &secrets, client.InNamespace(s.Namespace), client.MatchingLabels{appv1.OwnerLabel: s.AppName(name)}))
	return secrets.Items
}

func TestValuesSnapshotsAreRestoredPrunedAndRemoved(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("lost", Customer, Values("marker: meant")), s.App("altered", Customer, Values("marker: meant")))
		s.AwaitReason("lost", appv1.ReasonWaitingForLayer)
		s.AwaitReason("altered", appv1.ReasonWaitingForLayer)
		s.Expect(snapshotsOf(s, "cni")).To(BeEmpty(), "an App without values needs none")

		lost, altered := snapshotsOf(s, "lost")[0], snapshotsOf(s, "altered")[0]
		s.Remove(&lost, &altered)
		s.Create(&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: altered.Namespace, Name: altered.Name, Labels: altered.Labels},
			Type:       altered.Type,
			StringData: map[string]string{"values.yaml": `{"marker":"other"}`},
		})
		s.Recover("cni")
		s.AwaitDeployed("lost", "altered")
		s.Expect(s.History().Of("lost", "altered").Workloads()).To(HaveEach(HaveField("Marker", "meant")))

		s.Edit("lost", Values("marker: next"))
		s.AwaitMarker("lost", "next")
		s.Eventually(func() []corev1.Secret { return snapshotsOf(s, "lost") }).Should(ConsistOf(HaveField("Name", Not(Equal(lost.Name)))))
		s.Delete("lost")
		s.AwaitGone("lost")
		s.Expect(snapshotsOf(s, "lost")).To(BeEmpty())
	})
}

func TestAReleaseInstalledByHandWhileItsAppWaitsNeedsApproval(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer, Values("marker: new"), func(a *appv1.App) { a.Spec.AutoUpgrade = new(false) }))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer)
		installByHand(s, "shop", "marker: by-hand")
		mark := s.Mark()

		s.Recover("cni")
		s.AwaitApp(s.Get("shop"), HaveField("Status.Conditions", ContainElement(HaveField("Type", appv1.ConditionUpgradePending))))
		s.Pass(Quiet)
		s.Expect(s.Since(mark).Of("shop").Workloads()).To(BeEmpty())
	})
}

func TestAReleaseChangedByHandIsPutBack(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Core, Values("marker: meant")))
		s.AwaitDeployed("shop")
		mark := s.Mark()
		s.Expect(s.Helm("upgrade", "shop", ChartName, "--repo", s.Repository.URL, "--version", "1.0.0", "--set", "marker=by-hand", "--force-conflicts")).
			To(HaveField("Code", 0))
		s.Expect(s.AwaitWorkload(mark, "shop", localcluster.Restarted).Marker).To(Equal("by-hand"))

		s.AwaitMarker("shop", "meant")
		s.AwaitDeployed("shop")
	})
}

func TestAKubeconfigSecretMayBeRenamed(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Core))
		s.AwaitDeployed("shop")
		mark := s.Mark()
		old, renamed := s.KubeconfigSecret(s.Cluster.Kubeconfig), s.KubeconfigSecret(s.Cluster.Kubeconfig)
		renamed.Name = "access"

		s.Create(renamed)
		s.Edit("shop", func(a *appv1.App) {
			a.Spec.KubeConfig.Secret = &appv1.Reference{Namespace: s.Namespace, Name: renamed.Name}
		})
		s.AwaitApp(s.Get("shop"), And(HaveReason(appv1.ReasonDeployed), HaveField("Status.KubeConfigSecret", renamed.Name)))
		s.Remove(old)
		s.ExpectHeld(mark)

		s.Delete("shop")
		s.AwaitGone("shop")
		s.Expect(s.Running("shop").Type).To(Equal(localcluster.Deleted))
	})
}
