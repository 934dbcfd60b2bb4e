package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
)

// With a watch for each namespace, a tenant's admission has the scheduler write to one of the trusted Apps too.
func TestATenantsAdmissionEndsNoTrustedAppsBackoff(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		broken := localApp(s, s.Namespace, "broken", Core, Values("fail: on purpose"))
		s.Create(broken)
		s.AwaitApp(broken, HaveReason(appv1.ReasonFailed, "on purpose"))
		before := broken.Status.Admission.RetryAfter

		shop := localApp(s, s.Tenant(), "shop", Core)
		grantNamespace(s, shop.Namespace, "default")
		s.Create(shop)
		s.AwaitApp(shop, HaveField("Status.AdmittedRevision", Not(BeEmpty())))

		s.Must(s.Client.Get(s.Context(), client.ObjectKeyFromObject(broken), broken))
		s.Expect(broken.Status.Admission.RetryAfter).To(Equal(before))
	}, OwnController(), Only(appv1.BackendHelm))
}
