package helm_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/pkg/backend/helm"
	"strata.dev/strata/pkg/health"
)

func TestInstallWaitsForReadiness(t *testing.T) {
	f := newFixture(t)
	f.Expect(f.observe().Installation).To(Equal(appv1.InstallationAbsent))
	cluster.Simulator.Hold(f.namespace, "web")

	done, _ := f.start("Deployment web is not ready", f.deploying(web, "replicas: 2"))
	f.Expect(f.observe()).To(And(
		HaveField("Installation", appv1.InstallationIncomplete), HaveField("Status", appv1.ReleasePendingInstall),
		HaveField("Running", BeNil()), HaveField("Owner", f.release.Owner())))
	cluster.Simulator.Recover(f.namespace, "web")
	f.Eventually(done).Should(Receive(Succeed()))

	running := f.observe().Running
	f.Expect(running.Revision).To(Equal(f.change(web, "replicas: 2").Revision))
	f.Expect(running.Objects).To(ConsistOf(health.Object{
		GVK: appsv1.SchemeGroupVersion.WithKind("Deployment"), Namespace: f.namespace, Name: "web", Replicas: 2,
	}))
	f.Expect(f.history()).To(ConsistOf("1 deployed"))
}

func TestInstallCostsThreeWritesAndARepeatNone(t *testing.T) {
	f := newFixture(t)
	f.Expect(cluster.CreateNamespace(f.ctx, f.namespace)).To(Succeed())
	first := f.deploy(web, "")
	requests := f.takeRequests()
	f.Expect(requests).NotTo(ContainElement(ContainSubstring("openapi")))
	f.Expect(requests).NotTo(ContainElement(MatchRegexp(`/deployments(\?[^f]|$)`)), "no list of the whole namespace")
	f.requests = requests
	f.Expect(f.takeWrites()).To(HaveLen(3))

	f.Expect(f.deploy(web, "").WrittenAt).To(BeTemporally("==", first.WrittenAt))
	f.Expect(f.takeWrites()).To(BeEmpty())
}

func TestWithoutWaitOnlyHooksAreAwaited(t *testing.T) {
	f := newFixture(t)
	cluster.Simulator.Hold(f.namespace, "web")
	change := f.change(web.WithHook("after", "post-install"), "")
	change.Wait = false
	f.Expect(helm.New().Deploy(f.ctx, f.release, change)).To(HaveField("Installation", appv1.InstallationComplete))
	f.Expect(f.story()).To(Equal([]string{"web Created", "web-after Created", "web-after Ready"}))
}

func TestUpgradeDropsEmptiedValuesAndRemovedObjects(t *testing.T) {
	f := newFixture(t)
	chart := withConfigMap(withConfigMap(web, "old", ""), "kept", "  annotations: {helm.sh/resource-policy: keep}")
	f.deploy(withConfigMap(chart, "moved", ""), "replicas: 3")
	f.patch("moved", &corev1.ConfigMap{}, `{"metadata":{"annotations":{"meta.helm.sh/release-name":"other"}}}`)

	f.Expect(f.deploy(version(web, "2.0.0"), "").Running.Values).To(BeEmpty())
	f.Expect(f.deployment().Spec.Replicas).To(HaveValue(BeEquivalentTo(1)))
	f.Expect(f.hasConfigMap("old")).To(BeFalse())
	f.Expect(f.hasConfigMap("kept")).To(BeTrue())
	f.Expect(f.hasConfigMap("moved")).To(BeTrue(), "another release has taken it over")
	f.Expect(f.history()).To(ConsistOf("1 superseded", "2 deployed"))
}

func TestHooksRunInOrder(t *testing.T) {
	f := newFixture(t)
	chart := withHook(web, "before", "pre-install,pre-upgrade", "helm.sh/hook-output-log-policy: hook-succeeded")
	chart = withHook(chart, "after", "post-install", "helm.sh/hook-delete-policy: hook-succeeded")
	f.deploy(chart, "")
	f.deploy(chart, "marker: two")
	f.Expect(f.story()).To(Equal([]string{
		"web-before Created", "web-before Ready", "web Created", "web Ready", "web-after Created", "web-after Ready", "web-after Deleted",
		"web-before Deleted", "web-before Created", "web-before Ready", "web Restarted", "web Ready",
	}))
}

func TestHooksThatNothingWaitsForShareOneWriteOfTheRecord(t *testing.T) {
	f := newFixture(t)
	const hook = "  annotations: {helm.sh/hook: pre-install}"
	f.deploy(withConfigMap(withConfigMap(withConfigMap(web, "a", hook), "b", hook), "c", hook), "")
	var updates []string
	f.Expect(f.takeWrites()).To(ContainElement(HavePrefix("PUT "), &updates))
	f.Expect(updates).To(HaveLen(2), "one for the hooks, and one for the end")
	f.Expect(f.firstRecord().Hooks).To(HaveEach(HaveField("LastRun.Phase", BeEquivalentTo("Succeeded"))))
}

func TestAFailedHookThatItsPolicyKeepsRunsAgain(t *testing.T) {
	f := newFixture(t)
	chart := withHook(web, "migrate", "pre-install", "helm.sh/hook-delete-policy: hook-succeeded")
	cluster.Simulator.Crash(f.namespace, "web-migrate")
	_, err := f.try(chart, "")
	f.Expect(err).To(MatchError(ContainSubstring("Job web-migrate failed: BackoffLimitExceeded")))
	f.Expect(f.story()).NotTo(ContainElement("web Created"))

	cluster.Simulator.Recover(f.namespace, "web-migrate")
	f.deploy(chart, "")
}

func TestJobs(t *testing.T) {
	t.Parallel()
	t.Run("a failed one runs again on a retry", func(t *testing.T) {
		f := newFixture(t)
		cluster.Simulator.Crash(f.namespace, "web")
		_, err := f.try(web, "kind: Job")
		f.Expect(err).To(MatchError(ContainSubstring("Job web failed")))
		cluster.Simulator.Recover(f.namespace, "web")
		f.deploy(web, "kind: Job")
	})
	t.Run("a running one is left to run on a retry", func(t *testing.T) {
		f := newFixture(t)
		cluster.Simulator.Hold(f.namespace, "web")
		f.fail(web, "kind: Job")
		f.fail(web, "kind: Job")
		f.Expect(f.story()).To(Equal([]string{"web Created"}))
	})
	t.Run("a stuck one gives way to its fix", func(t *testing.T) {
		f := newFixture(t)
		f.fail(web, "{kind: Job, delay: 1h}")
		f.deploy(web, "kind: Job")
	})
	t.Run("a completed one may go", func(t *testing.T) {
		f := newFixture(t)
		chart := web.With("templates/workload.yaml",
			strings.Replace(web.Files["templates/workload.yaml"], "\nspec:", "\nspec:\n  ttlSecondsAfterFinished: 0", 1))
		f.deploy(chart, "kind: Job")
		f.Eventually(func() bool { return f.exists("web", &batchv1.Job{}) }).Should(BeFalse())
		f.deploy(chart, "kind: Job")
		f.Expect(f.history()).To(ConsistOf("1 deployed"))
	})
}

func (f *fixture) crd(name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	return crd, cluster.Client.Get(f.ctx, types.NamespacedName{Name: name}, crd)
}

func TestCRDsAreAppliedOnInstallAndUpgrade(t *testing.T) {
	f := newFixture(t)
	group := f.namespace + ".example.com"
	first := web.WithCRD(group, "Widget").WithCustomResource(group, "Widget").With("crds/empty.yaml", "# nothing\n")
	f.deploy(first, "")

	second := version(first, "2.0.0").WithCRD(group, "Gadget").WithCustomResource(group, "Gadget").
		With("crds/widgets.yaml", strings.Replace(first.Files["crds/widgets.yaml"], "plural: widgets", "plural: widgets, shortNames: [wd]", 1))
	second = withConfigMap(second, "seen", fmt.Sprintf("data: {gadgets: '{{ .Capabilities.APIVersions.Has %q }}'}", group+"/v1/Gadget"))
	f.deploy(second, "")
	f.Expect(f.crd("widgets." + group)).To(HaveField("Spec.Names.ShortNames", ConsistOf("wd")))
	seen := &corev1.ConfigMap{}
	f.Expect(f.exists("seen", seen)).To(BeTrue())
	f.Expect(seen.Data).To(HaveKeyWithValue("gadgets", "true"))

	f.release.App.Spec.Install.SkipCRDs = true
	f.deploy(version(second, "3.0.0").WithCRD(group, "Skipped"), "")
	f.Expect(errorOf(f.crd("skippeds." + group))).To(MatchError(ContainSubstring("not found")))
}

func TestADisabledSubchartBringsNoCRDs(t *testing.T) {
	f := newFixture(t)
	group := f.namespace + ".example.com"
	chart := web.
		With("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0, condition: sub.enabled}]}").
		With("charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}").
		With("charts/sub/crds/parts.yaml", web.WithCRD(group, "Part").Files["crds/parts.yaml"])
	f.deploy(chart, "sub: {enabled: false}")
	f.Expect(errorOf(f.crd("parts." + group))).To(MatchError(ContainSubstring("not found")))
	f.deploy(chart, "sub: {enabled: true}")
	f.Expect(errorOf(f.crd("parts." + group))).NotTo(HaveOccurred())
}

func TestTwoStepInstall(t *testing.T) {
	f := newFixture(t)
	group := f.namespace + ".example.com"
	parts := web.WithCRD(group, "Widget").WithCustomResource(group, "Widget").Files
	chart := web.WithHook("never", "pre-upgrade").With("templates/crd.yaml", parts["crds/widgets.yaml"]).
		With("templates/widget.yaml", fmt.Sprintf("{{ if .Capabilities.APIVersions.Has %q }}\n%s{{ end }}", group+"/v1", parts["templates/widget.yaml"]))
	chart.Annotations = map[string]string{"application.giantswarm.io/two-step-install": "true"}

	f.Expect(f.deploy(chart, "").Running.Objects).To(ContainElement(HaveField("GVK.Kind", "Widget")))
	f.deploy(chart, "")
	f.Expect(f.history()).To(ConsistOf("1 superseded", "2 deployed"))
	f.Expect(f.story()).NotTo(ContainElement("web-never Created"))
}

func TestAnUpgradeWinsOverAnotherManager(t *testing.T) {
	f := newFixture(t)
	f.deploy(web, "replicas: 2")
	f.patch("web", &appsv1.Deployment{}, `{"spec":{"replicas":7}}`)
	f.deploy(web, "replicas: 2")
	f.Expect(f.deployment().Spec.Replicas).To(HaveValue(BeEquivalentTo(7)), "between upgrades")
	f.deploy(web, "replicas: 3")
	f.Expect(f.deployment().Spec.Replicas).To(HaveValue(BeEquivalentTo(3)))
}

func TestATimeoutNamesTheWorkloadAndARetryRestartsNothing(t *testing.T) {
	f := newFixture(t)
	cluster.Simulator.Hold(f.namespace, "web")
	f.release.App.Spec.Install.Timeout = "50ms"
	o, err := f.try(web, "")
	notReady, ok := errors.AsType[*health.NotReadyError](err)
	f.Expect(ok).To(BeTrue(), "got %v", err)
	f.Expect(err).To(MatchError(ContainSubstring("timed out: Deployment web is not ready")))
	f.Expect(o).To(And(HaveField("Status", appv1.ReleaseFailed), HaveField("Running", BeNil())))

	cluster.Simulator.Recover(f.namespace, "web")
	f.Expect(health.Wait(f.ctx, f.release.Target, notReady.Objects, nil)).To(Succeed())
	f.release.App.Spec.Install.Timeout = ""
	f.deploy(web, "")
	f.Expect(f.story()).To(Equal([]string{"web Created", "web Ready"}))
}

func TestCancellingDuringAHookAppliesNothing(t *testing.T) {
	f := newFixture(t)
	f.deploy(web, "")
	cluster.Simulator.Hold(f.namespace, "web-migrate")
	done, cancel := f.start("hook Job web-migrate", f.deploying(web.WithHook("migrate", "pre-upgrade"), "marker: new"))
	cancel()
	f.Eventually(done).Should(Receive(MatchError(context.Canceled)))
	f.Expect(f.history()).To(ConsistOf("1 deployed", "2 failed"))
	f.Expect(f.story()).NotTo(ContainElement("web Restarted"))
}

func TestBadChartsLeaveTheReleaseAlone(t *testing.T) {
	f := newFixture(t)
	good := f.deploy(web, "")
	f.Expect(cluster.Client.Create(f.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: "taken"}})).To(Succeed())
	next := version(web, "2.0.0")
	for _, c := range []struct {
		chart   localcluster.Chart
		message string
		state   appv1.ReleaseState
	}{
		{next.With("values.yaml", "fail: no way"), "no way", ""},
		{next.With("templates/bad.yaml", "a: b: c"), "templates/bad.yaml", appv1.ReleaseInvalidManifest},
		{edited(next, workloadFile, "kind: {{ $kind }}", "# kind"), `"web" has no kind`, appv1.ReleaseInvalidManifest},
		{next.WithCustomResource("absent.example.com", "Thing"), `no matches for kind "Thing"`, appv1.ReleaseInvalidManifest},
		{next.With("values.schema.json", `{"required": ["size"]}`), "size", appv1.ReleaseValuesSchemaViolation},
		{withConfigMap(next, "taken", ""), "ConfigMap " + f.namespace + "/taken", appv1.ReleaseAlreadyExists},
	} {
		f.takeRequests()
		o, err := f.try(c.chart, "")
		f.Expect(err).To(MatchError(ContainSubstring(c.message)))
		f.Expect(helm.StateOf(err)).To(Equal(c.state), c.message)
		f.Expect(o.Running.Revision).To(Equal(good.Running.Revision))
		f.Expect(f.takeWrites()).To(BeEmpty())
	}
}

func TestNamespace(t *testing.T) {
	t.Parallel()
	read := func(f *fixture) *corev1.Namespace {
		namespace := &corev1.Namespace{}
		f.Expect(f.exists(f.namespace, namespace)).To(BeTrue())
		return namespace
	}
	t.Run("namespaceConfig is added and never removed", func(t *testing.T) {
		f := newFixture(t)
		f.release.App.Spec.NamespaceConfig.Labels = map[string]string{"team": "a", "tier": "one"}
		f.deploy(web, "")
		f.release.App.Spec.NamespaceConfig = appv1.NamespaceConfig{
			Labels: map[string]string{"team": "b"}, Annotations: map[string]string{"note": "x"},
		}
		f.deploy(web, "marker: two")
		f.Expect(read(f).Labels).To(And(HaveKeyWithValue("team", "b"), HaveKeyWithValue("tier", "one")))
		f.Expect(read(f).Annotations).To(HaveKeyWithValue("note", "x"))
		f.takeRequests()
		f.Expect(helm.EnsureNamespace(f.ctx, f.release)).To(Succeed())
		f.Expect(f.takeWrites()).To(BeEmpty())
	})
	t.Run("a chart may hold its own", func(t *testing.T) {
		f := newFixture(t)
		f.deploy(web.With("templates/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: '{{ .Release.Namespace }}', labels: {own: 'yes'}}}"), "")
		f.Expect(read(f).Labels).To(HaveKeyWithValue("own", "yes"))
	})
}

func TestATenantActsWithItsOwnRights(t *testing.T) {
	f := newFixture(t)
	f.Expect(cluster.CreateNamespace(f.ctx, f.namespace)).To(Succeed())
	var err error
	f.release.Target, err = f.pool.Impersonate(types.NamespacedName{Namespace: f.namespace, Name: "default"})
	f.Expect(err).NotTo(HaveOccurred())
	account := "grant the service account " + f.namespace + "/default the permission to "
	f.Expect(errorOf(f.try(web, ""))).To(MatchError(HavePrefix(account + "list secrets in namespace " + f.namespace)))

	name := metav1.ObjectMeta{Namespace: f.namespace, Name: "tenant"}
	f.Expect(cluster.Client.Create(f.ctx, &rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"", "apps"}, Resources: []string{"secrets", "deployments"}, Verbs: []string{"*"}},
	}})).To(Succeed())
	f.Expect(cluster.Client.Create(f.ctx, &rbacv1.RoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "tenant"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: f.namespace, Name: "default"}},
	})).To(Succeed())
	f.Eventually(func() error { _, err := helm.New().Observe(f.ctx, f.release); return err }).Should(Succeed())
	f.deploy(web, "delay: 100ms")

	lookup := web.With("templates/lookup.yaml", `# {{ lookup "v1" "Secret" "kube-system" "any" }}`)
	f.Expect(errorOf(f.try(lookup, ""))).To(MatchError(HavePrefix(account + "get secrets in namespace kube-system")))
	f.Expect(errorOf(f.try(withConfigMap(web, "extra", ""), ""))).To(MatchError(HavePrefix(account + "get configmaps")))
	f.Expect(f.uninstall(f.ctx)).To(Succeed())
}
