package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

const (
	issuerReady    = `{"conditions": [{"type": "Ready", "status": "True"}]}`
	issuerNotReady = `{"conditions": [{"type": "Ready", "status": "False", "message": "the account is closed"}]}`
)

func issuerGroup(s *Scenario) string { return s.ID + ".example.com" }

// issuerNamed builds a custom resource in the namespace of the releases.
func issuerNamed(s *Scenario, name string) *unstructured.Unstructured {
	return onTarget(s, fmt.Sprintf("{apiVersion: %s/v1, kind: Issuer, metadata: {name: %s}}", issuerGroup(s), name))
}

// setIssuerStatus plays the operator. The CRD has no status subresource.
func setIssuerStatus(s *Scenario, name, status string) {
	s.T.Helper()
	s.Must(s.Client.Patch(s.Context(), issuerNamed(s, name), client.RawPatch(types.MergePatchType, []byte(`{"status": `+status+`}`))))
}

// issuerChart publishes a chart with a workload, the CRD and an Issuer.
func issuerChart(s *Scenario) AppOption {
	s.Repository.Add(localcluster.WorkloadChart("issuer", "1.0.0").WithCRD(issuerGroup(s), "Issuer").WithCustomResource(issuerGroup(s), "Issuer"))
	return Chart("issuer")
}

func issuerCheck(s *Scenario, current string) []appv1.HealthCheck {
	return []appv1.HealthCheck{{APIVersion: issuerGroup(s) + "/v1", Kind: "Issuer", Current: current}}
}

// holdsNextChange edits shop, and sees that it is held with the texts until mend is called.
func holdsNextChange(s *Scenario, mend func(), texts ...string) {
	s.T.Helper()
	mark := s.Mark()
	marker := fmt.Sprintf("after-%d", mark)
	s.Edit("shop", Values("marker: "+marker))
	s.AwaitHeld(mark, "shop", texts...)
	mend()
	s.AwaitMarker("shop", marker)
	s.AwaitDeployed("shop")
}

func TestObjectsOtherThanWorkloadsHoldTheNextChange(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Repository.Add(withRoutes(s, "gateway", "1.0.0", inTemplates, "host"))
		s.Create(s.App("certs", Core, issuerChart(s)), s.App("gateway", Core, Chart("gateway")), s.App("shop", Customer))
		s.AwaitDeployed("certs", "gateway", "shop")

		// The Issuer had no status when it was deployed.
		setIssuerStatus(s, "certs", issuerNotReady)
		holdsNextChange(s, func() {
			s.AwaitHealth("certs", appv1.ReasonUnhealthy, "Issuer", "the account is closed")
			setIssuerStatus(s, "certs", issuerReady)
		}, "certs (unhealthy)")

		crd := routeCRD(s)
		s.Remove(crd)
		s.Eventually(s.Client.Get).WithArguments(s.Context(), client.ObjectKeyFromObject(crd), crd).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
		holdsNextChange(s, func() {
			s.AwaitHealth("gateway", appv1.ReasonUnhealthy, crd.Name)
			s.Edit("gateway", Values("marker: again"))
		}, "gateway (unhealthy)")
		s.Expect(helmRevisions(s, "certs")).To(Equal(1))
	})
}

func TestObjectsOtherThanWorkloadsAreReadAtEachInterval(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("certs", Core, issuerChart(s)))
		s.AwaitDeployed("certs")
		s.Expect(s.Strata("wait", s.ID)).To(HaveField("Code", 0))

		setIssuerStatus(s, "certs", issuerNotReady)
		s.AwaitHealth("certs", appv1.ReasonUnhealthy, "Issuer", "the account is closed")
	}, OwnController("--catalog-interval=2s"))
}

// An operator that dies takes its conversion webhook with it.
func TestAnObjectThatCannotBeReadHoldsTheNextChangeAndHidesNoDeadWorkload(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("certs", Core, issuerChart(s)), s.App("shop", Customer))
		s.AwaitDeployed("certs", "shop")

		// It speaks no TLS, so every conversion fails.
		webhook := httptest.NewServer(nil)
		s.T.Cleanup(webhook.Close)
		patchCRD := func(patch string) {
			kubectlOn(s, s.Target, "patch", "crd", "issuers."+issuerGroup(s), "--type=json", "-p", patch)
		}
		patchCRD(`[{"op": "copy", "from": "/spec/versions/0", "path": "/spec/versions/1"},
			{"op": "replace", "path": "/spec/versions/0/storage", "value": false}, {"op": "replace", "path": "/spec/versions/1/name", "value": "v2"}]`)
		s.Eventually(s.Client.Get).WithArguments(s.Context(), client.ObjectKeyFromObject(issuerNamed(s, "certs")),
			onTarget(s, "{apiVersion: "+issuerGroup(s)+"/v2, kind: Issuer}")).Should(Succeed())
		setIssuerStatus(s, "certs", issuerReady)
		patchCRD(`[{"op": "replace", "path": "/spec/conversion", "value":
			{"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://` + webhook.Listener.Addr().String() + `"}}}}]`)
		s.Eventually(s.Client.Get).WithArguments(s.Context(), client.ObjectKeyFromObject(issuerNamed(s, "certs")), issuerNamed(s, "certs")).ShouldNot(Succeed())

		holdsNextChange(s, func() {
			takeDown(s.Target, "certs")
			s.AwaitHealth("certs", appv1.ReasonUnhealthy, "Deployment")
			patchCRD(`[{"op": "replace", "path": "/spec/conversion", "value": {"strategy": "None"}}]`)
			s.Recover("certs")
		}, "certs")
	})
}

func TestAPolicysHealthChecksJudgeItsMembersAfterTheirOwn(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		checking := func(current string) PolicyOption {
			return func(p *priorityv1.AppPrioritySpec) { p.HealthChecks = issuerCheck(s, current) }
		}
		s.StandardLayers(checking("status.phase == 'Registered'"))
		s.Create(s.App("certs", Core, issuerChart(s)), s.App("shop", Customer))
		s.AwaitWorkload(Start, "certs", localcluster.Ready)
		s.Eventually(s.Client.Get).WithArguments(s.Context(), client.ObjectKeyFromObject(issuerNamed(s, "certs")), issuerNamed(s, "certs")).Should(Succeed())
		s.AwaitHeld(Start, "shop", "certs")
		s.Expect(s.Get("certs")).NotTo(HaveReason(appv1.ReasonDeployed))
		setIssuerStatus(s, "certs", `{"phase": "Registered"}`)
		s.AwaitDeployed("certs", "shop")
		mark := s.Mark()

		s.EditPolicy(Core, checking("status.phase == 'Serving'"))
		holdsNextChange(s, func() {
			s.AwaitHealth("certs", appv1.ReasonUnhealthy, "Issuer")
			s.Edit("certs", func(a *appv1.App) { a.Spec.HealthChecks = issuerCheck(s, "status.phase != 'Closed'") })
		}, "certs")

		setIssuerStatus(s, "certs", `{"phase": "Closed"}`)
		holdsNextChange(s, func() { setIssuerStatus(s, "certs", `{"phase": "Open"}`) }, "certs (unhealthy)")
		s.AwaitHealth("certs", appv1.ReasonHealthy)
		s.ExpectUntouched(mark, "certs")
	})
}

func TestAnExpectedResourceHoldsLaterLayersUnlessItIsReady(t *testing.T) {
	for name, members := range map[string][]string{"no members": nil, "a member": {"cni"}} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				s.StandardLayers(func(p *priorityv1.AppPrioritySpec) {
					p.Expect.Resources = []appv1.Resource{{APIVersion: issuerGroup(s) + "/v1", Kind: "Issuer", Namespace: s.ReleaseNamespace, Name: "acme"}}
				})
				for _, name := range members {
					s.Create(s.App(name, Core))
				}
				s.Create(s.App("shop", Customer))
				s.AwaitDeployed(members...)
				s.AwaitHeld(Start, "shop", s.LayerName(Core), "Issuer", "acme")

				s.Must(s.Cluster.CreateNamespace(s.Context(), s.ReleaseNamespace))
				s.Create(onTarget(s, localcluster.CRD(issuerGroup(s), "Issuer", "{type: object, x-kubernetes-preserve-unknown-fields: true}")))
				create := func(name, status string) {
					issuer := issuerNamed(s, name)
					issuer.Object["status"] = json.RawMessage(status)
					s.Eventually(func() error { return s.Client.Create(s.Context(), issuer) }).Should(Succeed())
				}
				create("other", issuerReady)
				s.AwaitHeld(Start, "shop", "acme")
				create("acme", issuerNotReady)
				s.AwaitHeld(Start, "shop", "acme", "the account is closed")
				setIssuerStatus(s, "acme", issuerReady)
				s.AwaitDeployed("shop")
				s.AwaitUp()

				s.Remove(issuerNamed(s, "acme"))
				holdsNextChange(s, func() {
					s.EditPolicy(Core, func(p *priorityv1.AppPrioritySpec) { p.HealthChecks = issuerCheck(s, "true") })
					create("acme", issuerNotReady)
				}, "acme")
			})
		})
	}
}
