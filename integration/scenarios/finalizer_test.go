package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

const policySays = "ask the platform team first"

// refuseUpdates has an admission policy refuse every update of one App through the resources, until lift.
func refuseUpdates(s *Scenario, app string, resources ...string) (lift func()) {
	s.T.Helper()
	name := metav1.ObjectMeta{Name: s.ID}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": s.Namespace}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{ResourceNames: []string{s.AppName(app), CatalogName}, RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{appv1.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: append(resources, "catalogs")},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: "false", Message: policySays}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	s.Create(policy, binding)
	// The Catalog shows when the API server has loaded the policy.
	s.Eventually(func() error {
		return s.Client.Patch(s.Context(), s.Catalog(CatalogName), client.RawPatch(client.Merge.Type(), []byte("{}")), client.DryRunAll)
	}).Should(MatchError(ContainSubstring(policySays)))
	return func() { s.Remove(binding, policy) }
}

func TestARefusedFinalizerIsNamed(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		lift := refuseUpdates(s, "cni", "apps")
		s.Create(s.App("cni", Core))

		s.AwaitReason("cni", appv1.ReasonFailed, "cannot add the finalizer "+appv1.Finalizer, policySays)
		s.AwaitEvent("cni", "Warning", appv1.Finalizer, policySays)
		expectWhy(s, s.AppName("cni"), appv1.Finalizer, policySays)
		s.ExpectUntouched(Start)

		lift()
		s.AwaitDeployed("cni")
	})
}

func TestARefusalToRemoveTheFinalizerIsNamed(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Core))
		s.AwaitDeployed("shop")
		lift := refuseUpdates(s, "shop", "apps")
		s.Delete("shop")

		s.AwaitReason("shop", appv1.ReasonDeleting, "cannot remove the finalizer "+appv1.Finalizer, policySays)
		s.AwaitEvent("shop", "Warning", appv1.Finalizer, policySays)
		s.Expect(expectWhy(s, s.AppName("shop"), appv1.Finalizer, policySays)).NotTo(ContainElement(ContainSubstring("Orphan")))
		s.Expect(s.Running("shop").Type).To(Equal(localcluster.Deleted))

		lift()
		s.AwaitGone("shop")
	})
}

func TestARefusedStatusIsNamedInAnEvent(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		lift := refuseUpdates(s, "shop", "apps", "apps/status")
		s.Create(s.App("shop", Core))

		s.AwaitEvent("shop", "Warning", appv1.Finalizer, policySays)
		s.AwaitEvent("shop", "Warning", "status", policySays)

		lift()
		s.AwaitDeployed("shop")
	}, Only(appv1.BackendHelm))
}
