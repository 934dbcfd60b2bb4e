package scenarios

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// childrenTemplate renders an App for each of .Values.apps. One that has apps of its own is a bundle in turn.
const childrenTemplate = `{{- range $name, $app := .Values.apps }}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: %[1]s-{{ $name }}
  labels: {giantswarm.io/cluster: %[1]s, layer: {{ $app.layer }}}
spec:
  catalog: apps
  backend: %[2]s
  version: {{ $app.version | default "1.0.0" }}
  {{- if $app.apps }}
  name: children
  namespace: {{ $.Release.Namespace }}
  kubeConfig: {inCluster: true}
  values: {apps: {{ toJson $app.apps }}}
  {{- else }}
  name: workload
  namespace: %[3]s
  {{- end }}
{{- end }}
`

// bundleOf publishes the chart of children, and builds a bundle with these as its .Values.apps.
func bundleOf(s *Scenario, name, layer, apps string) *appv1.App {
	s.Repository.Add(localcluster.Chart{Name: "children", Version: "1.0.0"}.
		With("templates/apps.yaml", fmt.Sprintf(childrenTemplate, s.ClusterName, s.Backend, s.ReleaseNamespace)))
	return s.App(name, layer, Chart("children"), InCluster, Values("apps: "+apps), func(a *appv1.App) { a.Spec.Namespace = s.Namespace })
}

func TestNestedBundlesChildrenJoinTheirLayers(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.Policy("bundles", 10, func(p *priorityv1.AppPrioritySpec) {
			p.Match, p.Gate = []priorityv1.Term{{Bundle: new(true)}}, priorityv1.GateBootstrap
		}))
		s.Hold("cni")
		s.Create(bundleOf(s, "outer", "none", "{metrics: {layer: defaults}, inner: {layer: none, apps: {cni: {layer: core}}}}"),
			s.App("shop", Customer))

		s.AwaitDeployed("outer", "inner")
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")
		s.ExpectHeld(Start, "metrics", "shop")

		s.Recover("cni")
		s.AwaitDeployed("shop")
		s.ExpectOrder(Start, "cni", "metrics", "shop")

		mark := s.Mark()
		s.Delete("outer")
		s.AwaitGone("outer", "inner", "metrics", "cni")
		s.Expect(s.Running("cni").Type).To(Equal(localcluster.Deleted))
		s.Expect(s.Running("metrics").ResourceVersion).To(BeNumerically("<", s.Running("cni").ResourceVersion), "the last layer goes first")
		s.ExpectUntouched(mark, "shop")
	})
}

func TestBundleIsNotHeldByItsOwnChildren(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		// The child lies in an earlier layer than its bundle, and only a change to the bundle can mend it.
		s.Create(bundleOf(s, "bundle", Defaults, "{cni: {layer: core, version: 9.9.9}}"), s.App("shop", Customer))
		s.AwaitDeployed("bundle")
		s.AwaitReason("cni", appv1.ReasonInvalid, "9.9.9")
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")
		s.ExpectHeld(Start)

		s.Edit("bundle", Values("apps: {cni: {layer: core, version: 1.1.0}}"))
		s.AwaitDeployed("bundle", "cni", "shop")
		s.ExpectOrder(Start, "cni", "shop")
	})
}

// The role is the one that docs/migrating.md prescribes.
func TestTenantsBundleNeedsOnlyARoleInItsNamespace(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		tenant := s.Tenant()
		catalog, kubeconfig := s.Catalog(CatalogName, s.Repository.URL), s.KubeconfigSecret(s.Management.Kubeconfig)
		bundle := bundleOf(s, "bundle", Core, "{shop: {layer: customer}}")
		catalog.Namespace, kubeconfig.Namespace, bundle.Namespace, bundle.Spec.Namespace = tenant, tenant, tenant, tenant
		s.Create(catalog, kubeconfig, bundle)
		s.AwaitApp(bundle, HaveReason(appv1.ReasonFailed, "grant"))

		s.Expect(s.Kubectl("create", "role", "bundles", "-n", tenant, "--verb=*", "--resource=apps.application.giantswarm.io,configmaps,secrets").Code).To(BeZero())
		s.Expect(s.Kubectl("create", "rolebinding", "bundles", "-n", tenant, "--role=bundles", "--serviceaccount="+tenant+":default").Code).To(BeZero())
		s.AwaitApp(bundle, HaveReason(appv1.ReasonDeployed))
		s.AwaitWorkload(Start, "shop", localcluster.Ready)

		s.Remove(bundle)
		s.AwaitWorkload(Start, "shop", localcluster.Deleted)
	})
}
