package helm_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/pkg/health"
)

const workloadFile = "templates/workload.yaml"

func TestWhatOnlyServerSideApplyRefusesIsAppliedClientSide(t *testing.T) {
	all := cases{}
	for fault, c := range map[string]struct {
		chart   func(*fixture) localcluster.Chart
		refusal string
	}{
		"a repeated env": {func(*fixture) localcluster.Chart {
			return edited(web, workloadFile, "- name: main\n", "- name: main\n          env: [{name: A, value: a}, {name: A, value: b}]\n")
		}, "duplicate entries"},
		"an unknown field": {func(*fixture) localcluster.Chart { return withConfigMap(web, "odd", "colour: red") }, "colour"},
		"an unknown field in a hook": {func(*fixture) localcluster.Chart {
			return edited(web.WithHook("odd", "pre-install,pre-upgrade"), "templates/hook-odd.yaml", "\nspec:\n", "\nspec:\n  colour: red\n")
		}, "colour"},
		"a null map": {func(f *fixture) localcluster.Chart {
			return f.shipping("1.0.0", inCRDs, "host").With("templates/route.yaml",
				fmt.Sprintf("{apiVersion: %s/v1, kind: Route, metadata: {name: a}, spec: {host: null}}", f.group()))
		}, `"null"`},
	} {
		for operation, upgrade := range map[string]bool{"an install": false, "an upgrade": true} {
			all[fault+" in "+operation] = func(f *fixture) {
				if upgrade {
					f.deploy(web, "marker: first")
				}
				f.deploy(withConfigMap(c.chart(f), "settings", "data: {old: a}"), "")
				f.deploy(withConfigMap(c.chart(f), "settings", "data: {new: a}"), "marker: next")
				f.Expect(f.configMap("settings").Data).To(Equal(map[string]string{"new": "a"}))
				f.Expect(f.warnings).To(ConsistOf(containing("ClientSideApply", c.refusal)))
				f.Expect(f.history()).NotTo(ContainElement(ContainSubstring("failed")))
			}
		}
	}
	all["what both ways refuse changes nothing"] = func(f *fixture) {
		f.Expect(errorOf(f.try(withConfigMap(web, "odd", "data: {'a b': c}"), ""))).To(MatchError(containing("ConfigMap odd", "a valid config key")))
		f.Expect(f.firstRecord().ApplyMethod).To(Equal("ssa"))
		f.Expect(f.warnings).To(BeEmpty())
	}
	all.run(t)
}

func TestImmutableChanges(t *testing.T) {
	relabelled := version(web, "2.0.0").With(workloadFile, edited(edited(web, workloadFile, "    matchLabels:\n", "    matchLabels:\n      a: b\n"),
		workloadFile, "      labels:\n", "      labels:\n        a: b\n").Files[workloadFile])
	all := cases{
		"a claim is never replaced": func(f *fixture) {
			f.release.App.Spec.Upgrade.Recreate = true
			chart := web.With("templates/claim.yaml", "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, "+
				"spec: {storageClassName: '{{ .Values.class }}', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
			f.timeOut(f.deploying(chart, "class: a"), "PersistentVolumeClaim data")
			f.Expect(errorOf(f.try(chart, "class: b"))).To(MatchError(containing("PersistentVolumeClaim", "move its data", "immutable")))
			claim := &corev1.PersistentVolumeClaim{}
			f.Expect(f.exists("data", claim)).To(BeTrue())
			f.Expect(claim.DeletionTimestamp).To(BeNil())
		},
		"nor a StatefulSet whose claims would go with it": func(f *fixture) {
			f.release.App.Spec.Upgrade.Recreate = true
			const policy = "\nspec:\n  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}\n"
			f.deploy(edited(web, workloadFile, "\nspec:\n", policy), "kind: StatefulSet")
			f.Expect(errorOf(f.try(edited(relabelled, workloadFile, "\nspec:\n", policy), "kind: StatefulSet"))).To(MatchError(ContainSubstring("move its data")))
			f.Expect(f.count("web Deleted")).To(BeZero())
		},
		"nor an object whose replacement is invalid": func(f *fixture) {
			f.release.App.Spec.Upgrade.Recreate = true
			f.deploy(web, "")
			f.Expect(errorOf(f.try(relabelled, "replicas: -1"))).To(MatchError(ContainSubstring("spec.replicas")))
			f.Expect(f.count("web Deleted")).To(BeZero())
		},
	}
	for method, serverSide := range map[string]bool{"server-side": true, "client-side": false} {
		all["a finished Job is replaced, "+method] = func(f *fixture) {
			f.installWithStockHelm(web, "kind: Job", serverSide)
			f.deploy(web, "kind: Job")
			f.deploy(version(web, "2.0.0"), "kind: Job")
			f.Expect(f.story()).To(Equal([]string{"web Created", "web Ready", "web Deleted", "web Created", "web Ready"}))
		}
		all["another object is only with recreate, "+method] = func(f *fixture) {
			chart := relabelled.WithHook("migrate", "pre-upgrade")
			f.installWithStockHelm(web, "", serverSide)
			f.Expect(errorOf(f.try(chart, ""))).To(MatchError(containing("Deployment", "spec.selector: field is immutable", "spec.upgrade.recreate")))
			f.Expect(f.count("web Deleted")).To(BeZero())
			f.release.App.Spec.Upgrade.Recreate = true
			f.deploy(chart, "")
			f.Expect(f.deployment().Spec.Selector.MatchLabels).To(HaveKey("a"))
			f.Expect(f.count("web-migrate Created")).To(Equal(1))
		}
	}
	all.run(t)
}

func TestGeneratedNames(t *testing.T) {
	jobs := func(f *fixture) []batchv1.Job {
		list, err := cluster.Clientset.BatchV1().Jobs(f.namespace).List(f.ctx, metav1.ListOptions{})
		f.Expect(err).NotTo(HaveOccurred())
		return list.Items
	}
	cases{
		"a release with such a Job is adopted and upgraded": func(f *fixture) {
			chart := edited(web, workloadFile, "  name: {{ .Release.Name }}\n", "  generateName: web-\n")
			f.installWithStockHelm(chart, "kind: Job", false)
			f.Expect(health.Check(f.ctx, f.release.Target, f.observe().Running.Objects)).To(BeEmpty())
			f.deploy(chart, "kind: Job")
			f.Expect(jobs(f)).To(HaveLen(1))
			f.deploy(chart, "{kind: Job, marker: two}")
			f.Expect(jobs(f)).To(HaveLen(2))
		},
		"such a hook is found again": func(f *fixture) {
			chart := edited(web.WithHook("slow", "pre-install"), "templates/hook-slow.yaml", "  name: {{ .Release.Name }}-slow\n", "  generateName: slow-\n")
			cluster.Simulator.Hold(f.namespace, "")
			f.timeOut(f.deploying(chart, ""), "Job slow-")
			cluster.Simulator.Recover(f.namespace, "")
			f.deploy(chart, "")
			f.Expect(jobs(f)).To(HaveLen(1))
		},
	}.run(t)
}

func TestWholeNumbersReachTemplatesAsIntegers(t *testing.T) {
	f := newFixture(t)
	chart := withConfigMap(web, "numbers", `data: {all: '{{ .Values.account }} {{ .Values.nested.max }} {{ printf "%d" .Values.port }} `+
		`{{ index .Values.list 0 }} {{ .Values.ratio }} {{ .Values.low }} {{ .Values.huge }}'}`)
	const values = "{account: 123456789012, nested: {max: 10485760}, port: 8080, list: [2000000], ratio: 0.5, low: -3000000, huge: 1e30, wide: 1234567890123456789"
	f.installWithStockHelm(chart, values+"}", false)
	f.deploy(chart, values+"}")
	f.Expect(f.history()).To(ConsistOf("1 deployed"), "they hash as before")
	f.deploy(chart, values+", marker: two}")
	f.Expect(f.configMap("numbers").Data["all"]).To(Equal("123456789012 10485760 8080 2000000 0.5 -3000000 1e+30"))
	f.Expect(f.observe().Running.Revision).To(Equal(f.change(chart, values+", marker: two}").Revision))
}

func TestTheItemsOfAListHaveItsKind(t *testing.T) {
	f := newFixture(t)
	f.deploy(web.With("templates/list.yaml", "{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: item}}]}"), "")
	f.Expect(f.hasConfigMap("item")).To(BeTrue())
}

func TestARefusedPatchQuotesNoSecret(t *testing.T) {
	f := newFixture(t)
	chart := web.With("templates/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: aHVudGVyMg==}, stringData: {port: {{ .Values.port }} }}")
	f.deploy(chart, `port: "'5432'"`)
	f.Expect(errorOf(f.try(chart, "port: 5432"))).To(MatchError(And(containing("Secret db", "cannot unmarshal number"), Not(ContainSubstring("aHVudGVyMg")))))
}
