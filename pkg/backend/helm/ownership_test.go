package helm_test

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"strata.dev/strata/integration/localcluster"
)

const (
	ownNamespace = "{apiVersion: v1, kind: Namespace, metadata: {name: '{{ .Release.Namespace }}'}}"
	unannotated  = `{"metadata":{"annotations":null}}`
)

// sharing returns a chart with the ConfigMap "shared" in the fixture's namespace.
func (f *fixture) sharing(chartVersion, rest string) localcluster.Chart {
	return withConfigMap(version(web, chartVersion), "shared", "  namespace: "+f.namespace+"\n"+rest)
}

func (f *fixture) terminating() bool {
	namespace := &corev1.Namespace{}
	return !f.exists(f.namespace, namespace) || namespace.DeletionTimestamp != nil
}

func TestOwnership(t *testing.T) {
	const hook = "  annotations: {helm.sh/hook: pre-install}\n"
	cases{
		"an object that was made by hand is taken only with takeOwnership": func(f *fixture) {
			f.Expect(cluster.CreateNamespace(f.ctx, f.namespace)).To(Succeed())
			f.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {a: mine}}")
			chart := f.sharing("1.0.0", "data: {a: chart}")
			f.Expect(errorOf(f.try(chart, ""))).To(MatchError(containing("ConfigMap "+f.namespace+"/shared", "takeOwnership")))
			f.Expect(f.configMap("shared").Data).To(HaveKeyWithValue("a", "mine"))
			f.release.App.Spec.TakeOwnership = true
			f.deploy(chart, "")
			f.Expect(f.configMap("shared").Data).To(HaveKeyWithValue("a", "chart"))
		},
		"the old release neither takes it back nor deletes it": func(f *fixture) {
			f.installWithStockHelm(f.sharing("1.0.0", "data: {old: a}"), "", false)
			taker := f.other()
			f.Expect(errorOf(taker.try(f.sharing("1.0.0", "data: {new: a}"), ""))).To(MatchError(ContainSubstring("belongs to the release " + f.namespace + "/web")))
			taker.release.App.Spec.TakeOwnership = true
			taker.deploy(f.sharing("1.0.0", "data: {new: a}"), "")
			f.Expect(errorOf(f.try(f.sharing("2.0.0", "data: {old: b}"), ""))).To(MatchError(ContainSubstring("belongs to the release " + taker.namespace + "/web")))
			f.deploy(version(web, "3.0.0"), "")
			f.Expect(f.configMap("shared").Data).To(Equal(map[string]string{"new": "a"}))
		},
		"a hook does not delete another release's object": func(f *fixture) {
			f.deploy(f.sharing("1.0.0", ""), "")
			before := f.configMap("shared")
			f.Expect(errorOf(f.other().try(f.sharing("1.0.0", hook), ""))).To(MatchError(ContainSubstring("takeOwnership")))
			f.Expect(f.configMap("shared")).To(Equal(before))
		},
		"nor one that was made by hand, however often it is tried": func(f *fixture) {
			f.Expect(cluster.CreateNamespace(f.ctx, f.namespace)).To(Succeed())
			f.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}}")
			for _, values := range []string{"", "marker: two"} {
				f.Expect(errorOf(f.try(f.sharing("1.0.0", hook), values))).To(MatchError(ContainSubstring("takeOwnership")))
			}
		},
		"a hook may become an ordinary object": func(f *fixture) {
			f.deploy(f.sharing("1.0.0", hook), "")
			f.deploy(f.sharing("2.0.0", ""), "")
		},
		"a chart holds its own namespace, though its first hook fails": func(f *fixture) {
			chart := web.WithHook("check", "pre-install").With("templates/ns.yaml", ownNamespace)
			cluster.Simulator.Crash(f.namespace, "web-check")
			f.Expect(errorOf(f.try(chart, ""))).To(MatchError(ContainSubstring("Job web-check failed")))
			cluster.Simulator.Recover(f.namespace, "web-check")
			f.deploy(chart, "")
		},
		"or the process dies once it has made the namespace": func(f *fixture) {
			chart := web.With("templates/ns.yaml", ownNamespace)
			f.crashAfter(2)
			f.Expect(errorOf(f.try(chart, ""))).To(MatchError(ContainSubstring("crashed")))
			f.setIntercept(nil)
			f.deploy(chart, "")
		},
		"an upgrade does not delete the namespace that the release is in": func(f *fixture) {
			f.deploy(web.With("templates/ns.yaml", ownNamespace), "")
			f.deploy(version(web, "2.0.0"), "")
			f.Expect(f.terminating()).To(BeFalse())
			f.Expect(f.warnings).To(ConsistOf(containing("ObjectKept", "Namespace "+f.namespace)))
		},
		"an object that lost its annotations is named by an uninstall": func(f *fixture) {
			f.deploy(web, "")
			f.patch("web", &appsv1.Deployment{}, unannotated)
			f.Expect(f.uninstall(f.ctx)).To(Succeed())
			f.Expect(f.count("web Deleted")).To(BeZero())
			f.Expect(f.warnings).To(ConsistOf(containing("ObjectKept", "Deployment "+f.namespace+"/web")))
		},
		"and by an upgrade, which marks those that stay in the chart again": func(f *fixture) {
			f.deploy(f.sharing("1.0.0", ""), "")
			f.patch("web", &appsv1.Deployment{}, unannotated)
			f.patch("shared", &corev1.ConfigMap{}, unannotated)
			f.deploy(version(web, "2.0.0"), "")
			f.Expect(f.deployment().Annotations).To(HaveKey("meta.helm.sh/release-name"))
			f.Expect(f.warnings).To(ConsistOf(containing("ObjectKept", "ConfigMap "+f.namespace+"/shared")))
		},
		"only the policy keep keeps": func(f *fixture) {
			const policy = "  annotations: {helm.sh/resource-policy: delete}"
			chart := withConfigMap(withConfigMap(web, "last", policy), "kept", "  annotations: {helm.sh/resource-policy: ' Keep'}")
			f.deploy(withConfigMap(chart, "first", policy), "")
			f.deploy(chart, "marker: two")
			f.Expect(f.hasConfigMap("first")).To(BeFalse())
			f.Expect(f.uninstall(f.ctx)).To(Succeed())
			f.Expect([]bool{f.hasConfigMap("last"), f.hasConfigMap("kept")}).To(Equal([]bool{false, true}))
		},
	}.run(t)
}

func TestANamespaceStaysWhileItHoldsWhatDoes(t *testing.T) {
	all := cases{}
	for held, manifest := range map[string]string{
		"the release neighbour":          "{apiVersion: v1, kind: Secret, metadata: {name: record, labels: {owner: helm, name: neighbour}}}",
		"the PersistentVolumeClaim data": "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
		"ConfigMap":                      "",
	} {
		all[held] = func(f *fixture) {
			chart := web.With("templates/ns.yaml", ownNamespace)
			if manifest == "" {
				f.deploy(withConfigMap(chart, "kept", "  annotations: {helm.sh/resource-policy: keep}"), "")
			} else {
				f.deploy(chart, "")
				f.create(manifest)
			}
			f.release.App.Spec.Uninstall.Timeout = "1m"
			f.Expect(f.uninstall(f.ctx)).To(Succeed())
			f.Expect(f.terminating()).To(BeFalse())
			f.Expect(f.warnings).To(ConsistOf(containing("ObjectKept", "it holds "+held)))
		}
	}
	all.run(t)
}

func TestOrderOfDeletion(t *testing.T) {
	operator := func(f *fixture) {
		f.deploy(f.shipping("1.0.0", inCRDs, "host", "retries").With("templates/route.yaml", f.route("own")+finalizer), "")
	}
	expectResourceFirst := func(f *fixture, done <-chan error) {
		f.Expect(f.count("web Deleted")).To(BeZero())
		f.patch("own", f.object(f.route("own")), noFinalizer)
		f.Eventually(done).Should(Receive(Succeed()))
		f.Expect(f.count("web Deleted")).To(Equal(1))
	}
	cases{
		"an uninstall lets the operator finalise its resource": func(f *fixture) {
			operator(f)
			done, _ := f.start("Route own still exists", f.uninstall)
			expectResourceFirst(f, done)
		},
		"and leaves it its network policy meanwhile": func(f *fixture) {
			f.deploy(f.shipping("1.0.0", inCRDs, "host", "retries").With("templates/route.yaml", f.route("own")+finalizer).
				WithCRD(f.group(), "CNINetworkPolicy").WithCustomResource(f.group(), "CNINetworkPolicy"), "")
			done, _ := f.start("Route own still exists", f.uninstall)
			f.Expect(f.exists("web", f.object("{apiVersion: "+f.group()+"/v1, kind: CNINetworkPolicy}"))).To(BeTrue())
			expectResourceFirst(f, done)
		},
		"so does an upgrade that drops both": func(f *fixture) {
			operator(f)
			done, _ := f.start("Route own still exists", f.deploying(version(web, "2.0.0").With(workloadFile, ""), ""))
			expectResourceFirst(f, done)
		},
		"an object that a controller creates again is gone": func(f *fixture) {
			f.deploy(f.sharing("1.0.0", ""), "")
			deleted := false
			f.setIntercept(func(r *http.Request) (*http.Response, error) {
				if !strings.HasSuffix(r.URL.Path, "/configmaps/shared") {
					return nil, nil
				}
				if deleted {
					_ = cluster.Client.Create(f.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: "shared"}})
				}
				deleted = r.Method == http.MethodDelete
				return nil, nil
			})
			f.release.App.Spec.Uninstall.Timeout = "1m"
			f.Expect(f.uninstall(f.ctx)).To(Succeed())
			f.Expect(f.hasConfigMap("shared")).To(BeTrue())
			f.Expect(f.warnings).To(BeEmpty())
		},
	}.run(t)
}
