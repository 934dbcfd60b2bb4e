package health

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/internal/judge"
)

const editable = `{apiVersion: apps/v1, kind: Deployment,
  metadata: {namespace: default, generateName: edited-, labels: {mutate: "yes"}, annotations: {meta.helm.sh/release-name: web}},
  spec: {selector: {matchLabels: {a: b}}, template: {
    metadata: {labels: {a: b}, annotations: {empty: "", kubectl.kubernetes.io/restartedAt: then}},
    spec: {hostNetwork: false, tolerations: [{key: a}], nodeSelector: {os: linux}, priorityClassName: dropped, containers: [
      {name: mirrored, image: example.invalid/a},
      {name: main, image: "example.invalid/b:2", args: [--new], env: [{name: NEW, value: "1"}], ports: [{containerPort: 80}],
       resources: {requests: {cpu: 0.5, memory: 1024Mi}}}]}}}}`

// mutateOnCreate has a webhook change an image of editable, and drop a field.
func mutateOnCreate(t *testing.T) {
	t.Helper()
	g := NewWithT(t)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(
			`[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"mirror.invalid/a"},{"op":"remove","path":"/spec/template/spec/priorityClassName"}]`)}
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(server.Close)
	ca, err := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	g.Expect(err).NotTo(HaveOccurred())
	webhook := parse(g, `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: mirror}, webhooks: [{
  name: mirror.example.com, admissionReviewVersions: [v1], sideEffects: None, objectSelector: {matchLabels: {mutate: "yes"}},
  rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE]}],
  clientConfig: {url: "`+server.URL+`", caBundle: `+string(ca)+`}}]}`)
	g.Expect(cluster.Client.Create(t.Context(), webhook)).To(Succeed())
	t.Cleanup(func() { g.Expect(cluster.Client.Delete(context.WithoutCancel(t.Context()), webhook)).To(Succeed()) })
	g.Eventually(func() (map[string]any, error) {
		u := parse(g, editable)
		err := cluster.Client.Create(t.Context(), u, client.DryRunAll)
		return u.Object, err
	}).Should(WithTransform(yaml.Marshal, ContainSubstring("mirror.invalid")))
}

// It needs the field management of a real API server.
func TestWhatCountsAsAnEdit(t *testing.T) {
	mutateOnCreate(t)
	main := func(fields string) string { return "{spec: {containers: [{name: main, " + fields + "}]}}" }
	for name, c := range map[string]struct{ manager, patch, edit string }{
		"nothing but admission and defaults": {"kubectl", "{}", ""},
		"a restart":                          {"kubectl-rollout", "{metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}", ""},
		"an empty value filled in":           {"operator", "{metadata: {annotations: {empty: full}}}", ""},
		"additions":                          {"operator", main("args: [--first, --new], env: [{name: MORE, value: a}]"), ""},
		"additions to what is owned whole":   {"operator", "{spec: {tolerations: [{key: b}, {key: a}], nodeSelector: {zone: a}}}", ""},
		"a vertical autoscaler":              {"pod_nanny", main("resources: {requests: {cpu: 2}}"), ""},
		"resources by hand":                  {"kubectl-set", main("resources: {requests: {cpu: 2}}"), "kubectl-set has changed spec.containers[main].resources.requests.cpu"},
		"the old image":                      {"kubectl-set", main("image: 'example.invalid/b:1'"), "kubectl-set has changed spec.containers[main].image"},
		"the old arguments":                  {"k9s", main("args: [--old]"), "k9s has changed spec.containers[main].args"},
		"a removed variable":                 {"kubectl-rollout", main("env: [{name: NEW, $patch: delete}]"), "removed"},
	} {
		for _, writer := range []string{"helm", "helm-controller", "client-side"} {
			t.Run(name+", "+writer, func(t *testing.T) {
				g, ctx := NewWithT(t), t.Context()
				u := parse(g, editable)
				u.SetName("edited-" + rand.String(8))
				rules := judge.RulesOf([]*unstructured.Unstructured{u})[0]
				if writer == "client-side" {
					g.Expect(cluster.Client.Create(ctx, u, client.FieldOwner("another-program-with-helm"))).To(Succeed())
				} else {
					g.Expect(cluster.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(u), client.FieldOwner(writer))).To(Succeed())
				}
				patch, err := yaml.YAMLToJSON([]byte("{spec: {replicas: 7, template: " + c.patch + "}}"))
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(cluster.Client.Patch(ctx, u, client.RawPatch(types.StrategicMergePatchType, patch), client.FieldOwner(c.manager))).To(Succeed())
				if c.edit == "" || c.edit == "removed" && !strings.HasPrefix(writer, "helm") {
					g.Expect(rules.Edited(u)).To(BeEmpty())
				} else {
					g.Expect(rules.Problem(u)).To(ContainSubstring(c.edit))
				}
			})
		}
	}
}
