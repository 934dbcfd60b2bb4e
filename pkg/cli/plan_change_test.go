package cli

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func windowYAML(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: apppriority.application.giantswarm.io/v1alpha1\nkind: ChangeWindow\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

func TestPlanChecksStagesWindowsAndPatches(t *testing.T) {
	daily := func(name string, hour int) string {
		return windowYAML(name, fmt.Sprintf(`allow: [{schedule: "0 %d * * *", duration: 1h}]`, hour))
	}
	for want, input := range map[string]string{
		`^warning .*stages\[1\] matches no cluster`: policyYAML("p", 1, `strategy: {stages: [{clusters: [demo]}, {clusters: ["d*", stagign]}]}`),
		`^warning .*stages\[0\] in org-acme hold no other namespace`: policyYAML("p", 1, "strategy: {stages: [{clusters: [demo]}]}") +
			appYAML("cni", "x", "metadata.namespace=org-other;label.giantswarm.io/cluster=prod"),
		`^warning .*ChangeWindow w never opens`:                                        windowYAML("w", `allow: [{until: "2020-01-01T00:00:00Z"}]`),
		`^warning .*ChangeWindows a, b are never open together`:                        daily("a", 1) + daily("b", 2),
		`^warning .*ChangeWindow w covers no layer`:                                    windowYAML("w", "layers: [croe], deny: [{until: '2020-01-01T00:00:00Z'}]"),
		`^error .*ChangeWindow w cannot be read.*allow\[0\]: schedule "0 24 \* \* \*"`: daily("w", 24),
		`^error .*spec.patches\[0\]: .*target`:                                         appYAML("dns", "x", `patches=[{patch: "- {op: remove, path: /a}"}]`),
	} {
		p, _ := planOf(t, appYAML("cni", "x")+input)
		NewWithT(t).Expect(p.problems()).To(ConsistOf(MatchRegexp(want)))
	}
	input := appYAML("cni", "x") + daily("night", 1) + policyYAML("p", 1, "onFailure: Rollback, drift: Warn, strategy: {stages: [{clusters: [demo]}]}")
	input = strings.Replace(input, "onFailure", "notClusters: [prod], onFailure", 1) + appYAML("dns", "x", "metadata.namespace=org-other;label.giantswarm.io/cluster=prod")
	NewWithT(t).Expect(execute(t, input, "strata", "plan", "--strict", "-f", "-")).To(
		succeedsWith("p: upgrades in stage 1; upgrades within the ChangeWindows night; rolls failed upgrades back; drift: Warn"))
}
