package install

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// template runs `helm template` with the values, given as YAML.
func template(t *testing.T, values string) (string, error) {
	t.Helper()
	return execute(t, command{program: tool(t, "helm"), stdin: values,
		args: []string{"template", "strata", inRepository(t, chartDir), "--namespace", home, "--values", "-"}})
}

func render(t *testing.T, values string) []*unstructured.Unstructured {
	t.Helper()
	manifest, err := template(t, values)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return decode(t, []byte(manifest))
}

func decode(t *testing.T, manifest []byte) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		var object unstructured.Unstructured
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		if object.Object != nil {
			objects = append(objects, &object)
		}
	}
}

// byName converts the objects of one kind.
func byName[T any](t *testing.T, objects []*unstructured.Unstructured, kind string) map[string]T {
	t.Helper()
	found := map[string]T{}
	for _, object := range objects {
		if object.GetKind() == kind {
			var typed T
			NewWithT(t).Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed)).To(Succeed())
			found[object.GetName()] = typed
		}
	}
	return found
}

func TestBadValuesAreRefused(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		`backend: argo`:                                           "/backend",
		`settle: 2`:                                               "/settle",
		`watchNamespace: [a]`:                                     "watchNamespace",
		`watchNamespaces: ["org-*"]`:                              "/watchNamespaces/0",
		`controller: {replica: 2}`:                                "replica",
		`shards: [{name: Tenants}]`:                               "/shards/0/name",
		`shards: [{name: a}, {name: a}]`:                          `"a" is listed twice`,
		`scheduler: {replicas: 2}`:                                "need split=true",
		`dashboard: {route: {enabled: true}}`:                     "need dashboard.enabled=true",
		`policies: {overrides: {kore: {paused: true}}}`:           `"kore" is not one of the shipped policies`,
		`bootstrap: {apiServer: {host: "https://10.0.0.1:6443"}}`: "/bootstrap/apiServer/host",
		`dashboard: {enabled: true, autoscaling: {enabled: true, minReplicas: 9}}`: "above maxReplicas",
	} {
		_, err := template(t, values)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), values)
	}
}

func TestDefaultIsOneDeployment(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	objects := render(t, "")
	g.Expect(byName[appsv1.Deployment](t, objects, "Deployment")).To(SatisfyAll(HaveLen(1), HaveKey("strata")))
	g.Expect(byName[struct{}](t, objects, "PodDisruptionBudget")).To(HaveKey("strata"))
	g.Expect(byName[struct{}](t, objects, "AppPriority")).To(HaveLen(4))
	g.Expect(byName[struct{}](t, render(t, "policies: {enabled: false}"), "AppPriority")).To(BeEmpty())
}

func TestEachPartHasItsOwnSettings(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	objects := render(t, `
split: true
controller: {replicas: 2, nodeSelector: {pool: system}}
scheduler: {resources: {limits: {memory: 256Mi}}}
deployer: {replicas: 3}
shards: [{name: a}, {name: b, replicas: 0, nodeSelector: {}, podDisruptionBudget: false}]
dashboard: {enabled: true, autoscaling: {enabled: true}}
`)
	deployments := byName[appsv1.Deployment](t, objects, "Deployment")
	replicas := map[string]*int32{}
	for name, deployment := range deployments {
		replicas[name] = deployment.Spec.Replicas
	}
	g.Expect(replicas).To(Equal(map[string]*int32{
		"strata-scheduler": new(int32(2)), "strata-deployer": new(int32(3)),
		"strata-deployer-a": new(int32(3)), "strata-deployer-b": new(int32(0)),
		// A number here would undo the autoscaler's work at each upgrade.
		"strata-dashboard": nil,
	}))
	pod := func(name string) corev1.PodSpec { return deployments[name].Spec.Template.Spec }
	g.Expect(pod("strata-scheduler").Containers[0].Resources.Limits.Memory().String()).To(Equal("256Mi"))
	g.Expect(pod("strata-deployer").Containers[0].Resources.Limits.Memory().String()).To(Equal("1Gi"))
	g.Expect(pod("strata-deployer-a").NodeSelector).To(HaveKey("pool"))
	g.Expect(pod("strata-deployer-b").NodeSelector).NotTo(HaveKey("pool"))
	g.Expect(byName[struct{}](t, objects, "PodDisruptionBudget")).To(SatisfyAll(HaveLen(4), Not(HaveKey("strata-deployer-b"))))
}

func TestBootstrapNeedsNoPodNetwork(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	deployments := byName[appsv1.Deployment](t, render(t, `
bootstrap: {enabled: true, apiServer: {host: 192.0.2.1, port: 8443}}
controller: {tolerations: [{key: own, operator: Exists}]}
split: true
shards: [{name: a}]
dashboard: {enabled: true, tolerations: [{key: own, operator: Exists}]}
`), "Deployment")
	g.Expect(deployments).To(HaveLen(4))

	var taken []int32
	for _, deployment := range deployments {
		pod := deployment.Spec.Template.Spec
		g.Expect(pod.HostNetwork).To(BeTrue())
		g.Expect(pod.DNSPolicy).To(Equal(corev1.DNSDefault))
		g.Expect(deployment.Spec.Strategy.RollingUpdate.MaxSurge.IntValue()).To(BeZero())
		g.Expect(pod.Containers[0].Env).To(ContainElements(
			corev1.EnvVar{Name: "KUBERNETES_SERVICE_HOST", Value: "192.0.2.1"},
			corev1.EnvVar{Name: "KUBERNETES_SERVICE_PORT", Value: "8443"}))
		for _, taint := range []string{"own", corev1.TaintNodeNotReady, corev1.TaintNodeNetworkUnavailable} {
			g.Expect(pod.Tolerations).To(ContainElement(corev1.Toleration{Key: taint, Operator: corev1.TolerationOpExists}))
		}
		for _, port := range pod.Containers[0].Ports {
			g.Expect(taken).NotTo(ContainElement(port.ContainerPort), "all parts must fit on one node")
			g.Expect(pod.Containers[0].Args).To(ContainElement(MatchRegexp(`(-bind-address|--listen)=:%d$`, port.ContainerPort)))
			taken = append(taken, port.ContainerPort)
		}
	}
}

func TestTheDashboardCanStayOffTheHostNetwork(t *testing.T) {
	t.Parallel()
	deployments := byName[appsv1.Deployment](t, render(t, `{bootstrap: {enabled: true, dashboard: false}, dashboard: {enabled: true}}`), "Deployment")
	NewWithT(t).Expect(deployments).To(HaveKeyWithValue("strata-dashboard", HaveField("Spec.Template.Spec.HostNetwork", false)))
}

func TestWhoIsClusterAdmin(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		``:                                   "strata",
		`{split: true, shards: [{name: a}]}`: "strata-deployer,strata-deployer-a",
		`backend: flux`:                      "",
		`watchNamespaces: [a]`:               "",
		`rbac: {clusterAdmin: false}`:        "",
		`{backend: flux, rbac: {clusterAdmin: true}}`: "strata",
	} {
		var admins []string
		for _, binding := range byName[rbacv1.ClusterRoleBinding](t, render(t, values), "ClusterRoleBinding") {
			for _, subject := range binding.Subjects {
				if binding.RoleRef.Name == "cluster-admin" {
					admins = append(admins, subject.Name)
				}
			}
		}
		slices.Sort(admins)
		NewWithT(t).Expect(strings.Join(admins, ",")).To(Equal(want), values)
	}
}
