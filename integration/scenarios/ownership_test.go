package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

const sharedConfigMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {from: '{{ .Release.Name }}'}}"

func TestAnExistingObjectIsTakenOnlyWhenAskedTo(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(workloadAt("3.0.0").With("templates/shared.yaml", sharedConfigMap))
		s.Must(s.Cluster.CreateNamespace(s.Context(), s.ReleaseNamespace))
		shared := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.ReleaseNamespace, Name: "shared"}, Data: map[string]string{"from": "hand"}}
		s.Create(shared, s.App("web", Core, Version("3.0.0")))
		s.AwaitReason("web", appv1.ReasonFailed, "ConfigMap "+s.ReleaseNamespace+"/shared", "takeOwnership")
		s.Expect(reread(s, shared).Data).To(HaveKeyWithValue("from", "hand"))

		followAdvice(s, s.AppName("web"), "kubectl patch", "takeOwnership")
		s.AwaitDeployed("web")
		s.Expect(reread(s, shared).Data).To(HaveKeyWithValue("from", "web"))
		s.Expect(s.Get("web").Status.Delivery.Refusal).To(BeZero())
	})
}

func TestAnObjectMovesFromACustomerAppToACoreApp(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(workloadAt("3.0.0").With("templates/shared.yaml", sharedConfigMap))
		s.StandardLayers()
		s.Create(s.App("dns", Core), s.App("shop", Customer, Version("3.0.0")))
		s.AwaitDeployed("dns", "shop")
		shared := reread(s, onTarget(s, sharedConfigMap))

		s.Edit("dns", Version("3.0.0"))
		s.Edit("shop", Version("2.0.0"))
		s.Eventually(func() *metav1.Condition {
			return meta.FindStatusCondition(s.Layers().Status.Conditions, priorityv1.ConditionReady)
		}).Should(And(HaveField("Reason", priorityv1.ReasonDeadlock), HaveField("Message", ContainSubstring("ConfigMap shared, which belongs to "+s.AppName("shop")))))

		followAdvice(s, s.AppName("shop"), "kubectl patch app "+s.AppName("dns"), "takeOwnership")
		s.AwaitDeployed("dns", "shop")
		after := reread(s, onTarget(s, sharedConfigMap))
		s.Expect(after.GetUID()).To(Equal(shared.GetUID()))
		s.Expect(after.GetAnnotations()).To(Equal(map[string]string{"meta.helm.sh/release-name": "dns", "meta.helm.sh/release-namespace": s.ReleaseNamespace}))
	})
}

func TestAChartHoldsItsOwnNamespace(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(workloadAt("3.0.0").WithHook("check", "pre-install").
			With("templates/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: '{{ .Release.Namespace }}'}}"))
		s.Crash("web-check")
		s.Create(s.App("web", Core, Version("3.0.0")))
		s.AwaitReason("web", appv1.ReasonFailed, "web-check")
		s.Recover("web-check")
		s.AwaitDeployed("web")
	})
}

func TestAnUninstallNamesWhatStayed(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("web", Core))
		s.AwaitDeployed("web")
		deployment := deploymentOf(s, "web")
		s.Update(deployment, func() { deployment.Annotations = nil })

		s.Delete("web")
		s.AwaitEvent("web", "Warning Uninstalled", "but for Deployment web")
		s.AwaitEvent("web", "Warning ObjectKept", "lacks Helm's annotations")
		s.Expect(reread(s, deployment).DeletionTimestamp).To(BeNil())
	})
}

func TestTheLastLayerToGoDoesNotWaitForItsPods(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("dns", Core, Values("kind: DaemonSet")), s.App("shop", Customer, Values("kind: DaemonSet")))
		s.AwaitDeployed("dns", "shop")
		podOf := func(release string) *corev1.Pod {
			return &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: s.ReleaseNamespace, Name: release, Labels: map[string]string{"app.kubernetes.io/instance": release},
					OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: release, UID: "1", Controller: new(true)}},
				},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example.invalid/web"}}},
			}
		}
		s.Create(podOf("dns"), podOf("shop"))
		s.Edit("shop", Timeout("3s"))

		s.Delete("dns", "shop")
		s.AwaitReason("shop", appv1.ReasonDeleting, "Pod shop still exists")
		s.Expect(s.Running("dns").Type).NotTo(Equal(localcluster.Deleted))
		s.Remove(podOf("shop"))
		s.AwaitGone("shop", "dns")
	})
}

func TestAnAppIsRenamedThroughItsReleaseName(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		named := func(name string) AppOption { return func(a *appv1.App) { a.Spec.ReleaseName = name } }
		s.Create(s.App("old", Core))
		s.AwaitDeployed("old")
		s.Edit("old", named("other"))
		s.AwaitReason("old", appv1.ReasonInvalid, "the release name cannot change")
		s.Edit("old", named(""))
		s.AwaitDeployed("old")
		mark := s.Mark()

		s.Create(s.App("new", Core, named("old")))
		s.AwaitReason("new", appv1.ReasonConflict)
		s.Expect(s.TryEdit("new", named("other"))).To(MatchError(ContainSubstring("releaseName cannot be changed")))
		s.Delete("old")
		s.AwaitGone("old")
		s.AwaitDeployed("new")
		s.Expect(s.Get("new").Status.ReleaseName).To(Equal("old"))
		s.Expect(s.Since(mark).Workloads().Type(localcluster.Created, localcluster.Restarted, localcluster.Deleted)).To(BeEmpty())
	})
}
