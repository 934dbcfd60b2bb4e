package install

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/integration/registry"
)

const helmReleasesResource = "helmreleases.helm.toolkit.fluxcd.io"

// useWithFlux follows docs/flux.md on a running installation, with no right but the chart's.
func (s *site) useWithFlux(running pods) {
	upgrade := func(values ...string) string {
		s.stop(running)
		notes := s.helm("", append([]string{"upgrade", "strata", inRepository(s.t, chartDir), "--reuse-values"}, values...)...)
		s.expireLeases()
		return notes
	}
	strata := func(args ...string) string {
		return mustExecute(s.t, command{program: s.binary, args: args, kubeconfig: s.KubeconfigPath})
	}
	scheduler := account("strata-scheduler")
	s.expectRights(scheduler, map[string]bool{"patch " + helmReleasesResource + " any": false, "list namespaces": false})
	s.Expect(upgrade("--set", "helmReleases.enabled=true,backend=helm", "--set", "trustedNamespaces={"+home+",flux-system}")).To(ContainSubstring("kubectl label namespace"))
	running = s.run()
	s.kubectl("create", "namespace", "flux-system")
	s.kubectl("label", "namespace", "flux-system", "strata.dev/order-helmreleases=true")

	charts := registry.StartOpen(s.t)
	for name, versions := range map[string][]string{"cilium": {"1.18.2", "1.19.0"}, "cert-manager": {"1.18.2", "1.19.0"}, "shop": {"1.0.0"}} {
		for _, version := range versions {
			charts.Push(s.t, "charts/"+name, version, localcluster.WorkloadChart(name, version).Archive())
		}
	}
	example := inRepository(s.t, "examples/flux")
	s.Expect(strata("plan", "--strict", "-f", example, "--trusted-namespaces", home+",flux-system")).To(ContainSubstring("3 HelmReleases"))
	releases := strings.NewReplacer("registry.example.com", charts.Host, "  ref:", "  insecure: true\n  ref:").Replace(readFile(s.t, example+"/releases.yaml"))
	s.apply(strings.ReplaceAll(readFile(s.t, example+"/policies.yaml"), "5s", "500ms"))
	s.Eventually(func() string {
		out, _ := execute(s.t, command{program: tool(s.t, "kubectl"), args: []string{"apply", "--dry-run=server", "-o", "yaml", "-f", "-"}, stdin: releases, kubeconfig: s.KubeconfigPath})
		return out
	}).WithPolling(time.Second).Should(ContainSubstring("strata-gate"))

	rollOut := func(manifest string, layers ...[]string) {
		mark := s.Recorder.Events("").Last().ResourceVersion
		s.apply(manifest)
		s.Eventually(func() error { return harness.CheckOrder(s.Recorder.Events("").After(mark), layers...) }).Should(Succeed())
		strata("wait", "in-cluster", "-n", home)
	}
	rollOut(releases, []string{"cilium"}, []string{"cert-manager"}, []string{"shop"})
	rollOut(strings.ReplaceAll(releases, "1.18.2", "1.19.0"), []string{"cilium"}, []string{"cert-manager"})
	s.Expect(strata("plan", "--live")).To(MatchRegexp(`network +flux-system/helmrelease/cilium +1.19.0`))
	s.expectNoRefusals(running)

	mark := s.Recorder.Events("").Last().ResourceVersion
	upgrade("--set", "helmReleases.enabled=false")
	running = s.run()
	s.Eventually(func() string { return s.kubectl("get", "helmrelease", "strata-gate", "-n", home, "-o", "yaml") }).WithPolling(time.Second).Should(ContainSubstring("open: disabled"))
	s.Expect(s.kubectl("get", "helmreleases,ocirepositories", "-n", "flux-system", "-o", "yaml")).NotTo(MatchRegexp(`strata-gate|strata.dev/(status|admitted|ordered-by)|suspend`))
	s.expectNoRefusals(running)
	upgrade()
	s.expectRights(scheduler, map[string]bool{"patch " + helmReleasesResource + " any": false})
	s.Expect(s.Recorder.Events("").After(mark).Of("cilium", "cert-manager", "shop").Writes()).To(BeEmpty())
}

func TestThePoliciesHaveTheVersionThatIsServed(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	install := func(served ...string) string {
		args := []string{"template", "strata", inRepository(t, chartDir), "--set", "helmReleases.enabled=true"}
		for _, version := range served {
			args = append(args, "--api-versions", "admissionregistration.k8s.io/"+version+"/MutatingAdmissionPolicy")
		}
		return mustExecute(t, command{program: tool(t, "helm"), args: args})
	}
	g.Expect(install("v1beta1", "v1")).To(ContainSubstring("admissionregistration.k8s.io/v1\nkind: MutatingAdmissionPolicy\n"))
	g.Expect(install()).NotTo(ContainSubstring("MutatingAdmissionPolicy"))
	g.Expect(mustExecute(t, command{program: tool(t, "helm"), args: []string{
		"install", "strata", inRepository(t, chartDir), "--dry-run=client", "--set", "helmReleases.enabled=true",
	}})).To(ContainSubstring("serves no MutatingAdmissionPolicies"))
}
