package scenarios

import (
	"encoding/base64"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

const secretUses = `apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: {{ b64enc .Values.password }}, own: {{ b64enc "made by the chart" }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Values.settings }}}
data: {url: "db://shop:{{ .Values.password }}@db"}
`

func TestDiffShowsWhatAnUpgradeChangesAndNoSecret(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		for _, version := range []string{"3.0.0", "4.0.0"} {
			crd := strings.Replace(localcluster.RouteCRD(s.ID+".example.com", "host"), "metadata:\n", "metadata:\n  labels: {shipped: "+version+"}\n", 1)
			s.Repository.Add(workloadAt(version).With("templates/more.yaml", secretUses).With(inCRDs, crd).WithHook("migrate", "pre-upgrade"))
		}
		secret := s.Secret("web", "password: old-swordfish")
		s.Create(secret, s.App("web", Core, byApproval, Version("3.0.0"), UserConfig(secret), Values("settings: first")))
		s.AwaitDeployed("web")
		s.Expect(s.Strata("diff", s.AppName("web"))).To(Equal(Result{}))
		mark := s.Mark()

		s.SetValues(secret, "password: new-barracuda")
		s.Edit("web", Version("4.0.0"), Values("settings: second"))
		awaitPendingUpgrade(s, "web", "")
		user, err := s.Management.AuditedConfig(s.ID + "-reader")
		s.Must(err)
		diff := s.Strata("diff", s.AppName("web"), "--kubeconfig", kubeconfigFile(s, user))
		s.Expect(diff.Code).To(Equal(1), diff.Stderr)
		var changed []string
		for line := range strings.Lines(diff.Stdout) {
			if strings.ContainsAny(line[:1], "+-") {
				changed = append(changed, strings.Join(strings.Fields(line), " "))
			}
		}
		s.Expect(changed).To(ContainElements(
			"--- before/ConfigMap/first", "+++ after/ConfigMap/second", "- url: db://shop:[redacted]@db", "+ url: db://shop:[redacted]@db",
			"- - image: example.invalid/workload:3.0.0", "+ - image: example.invalid/workload:4.0.0",
			"- shipped: 3.0.0", "+ shipped: 4.0.0", "- password: '[redacted] (before)'", "+ password: '[redacted] (after)'"), diff.Stdout)
		s.Expect(changed).NotTo(ContainElement(Or(ContainSubstring("own:"), ContainSubstring("helm"))))
		s.Expect(diff.Stdout).To(ContainSubstring("Hooks that would run: Job web-migrate"))
		s.Expect(s.Management.Requests(s.ID + "-reader")).NotTo(ContainElement(HaveField("IsWrite()", true)))
		s.ExpectUntouched(mark)

		values := s.Strata("values", s.AppName("web")).Stdout
		s.Expect(values).To(Equal("password: \"[redacted]\" # Secret " + s.Namespace + "/" + secret.Name + "\nsettings: \"second\" # spec.values\n"))
		for _, hidden := range []string{"old-swordfish", "new-barracuda", "made by the chart"} {
			s.Expect(diff.Stdout).NotTo(Or(ContainSubstring(hidden), ContainSubstring(base64.StdEncoding.EncodeToString([]byte(hidden)))))
		}

		viewer := newViewer(s, "viewer")
		letView(s, "viewer", viewer)
		s.Expect(s.Strata("diff", s.AppName("web"), "--kubeconfig", kubeconfigFile(s, viewer))).To(
			And(HaveField("Code", 1), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring("forbidden"))))

		mustRun(s, "approve", s.AppName("web"))
		s.AwaitReason("web", appv1.ReasonDeployed, "4.0.0")
		s.Expect(s.Strata("diff", s.AppName("web"))).To(Equal(Result{}))

		// The values of a release that has failed are in no snapshot.
		s.Edit("web", Annotation(appv1.PausedAnnotation, "true"))
		s.Expect(s.Helm("upgrade", "web", ChartName, "--repo", s.Repository.URL, "--version", "3.0.0", "--force-conflicts", "--no-hooks",
			"--set", "password=piranha,settings=Refused").Code).To(Equal(1))
		s.Expect(s.Strata("diff", s.AppName("web")).Stdout).To(And(ContainSubstring("-  url: db://shop:[redacted]@db"), Not(ContainSubstring("piranha"))))
	})
}
