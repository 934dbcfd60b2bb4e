package helm_test

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend/helm"
)

// drift returns what differs from the release's manifest, and restores it if it is to.
func (f *fixture) drift(correct bool, meanwhile ...func()) (found []string) {
	manifest, err := render.Parse(f.ctx, f.observe().Manifest)
	f.Expect(err).NotTo(HaveOccurred())
	c := &objects.Client{Release: f.release}
	drifted, err := c.Drift(f.ctx, manifest, "")
	f.Expect(err).NotTo(HaveOccurred())
	for _, do := range meanwhile {
		do()
	}
	for _, d := range drifted {
		if found = append(found, d.String()); correct {
			f.Expect(c.Correct(f.ctx, d, "")).To(Succeed())
		}
	}
	return found
}

func TestDrift(t *testing.T) {
	scale := func(f *fixture, manager string) {
		f.Expect(cluster.Client.SubResource("scale").Patch(f.ctx, f.deployment(), client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 4}}`)),
			client.FieldOwner(manager), client.WithSubResourceBody(&autoscalingv1.Scale{}))).To(Succeed())
	}
	cases{
		"a release of the helm command, with a Secret": func(f *fixture) {
			f.installWithStockHelm(web.With("templates/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: swordfish}}"), "", false)
			f.Expect(f.drift(false)).To(BeEmpty())
			f.patch("login", &corev1.Secret{}, `{"stringData": {"password": "other", "added": "kept"}}`)
			f.Expect(f.drift(true)).To(ConsistOf("Secret login (data.password)"))
			secret := &corev1.Secret{}
			f.Expect(f.exists("login", secret)).To(BeTrue())
			f.Expect(secret.Data).To(Equal(map[string][]byte{"password": []byte("swordfish"), "added": []byte("kept")}))
		},
		"replicas are an autoscaler's, but not kubectl's": func(f *fixture) {
			f.deploy(web, "")
			scale(f, "kubectl")
			f.Expect(f.drift(true)).To(ConsistOf("Deployment web (spec.replicas)"))
			scale(f, "keda")
			f.Expect(f.drift(false)).To(BeEmpty())
		},
		"an autoscaler that acts between the check and the correction": func(f *fixture) {
			f.deploy(web, "")
			f.patch("web", &appsv1.Deployment{}, `{"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "other"}]}}}}`)
			f.Expect(f.drift(true, func() { scale(f, "keda") })).To(HaveLen(1))
			f.Expect(f.deployment().Spec.Replicas).To(HaveValue(BeEquivalentTo(4)))
			f.Expect(f.drift(false)).To(BeEmpty())
		},
		"an object that opts out, and a Job that is gone": func(f *fixture) {
			f.deploy(withConfigMap(web, "settings", "data: {a: b}"), "kind: Job")
			f.patch("settings", &corev1.ConfigMap{}, `{"metadata": {"annotations": {"strata.dev/drift": "Ignore"}}, "data": {"a": "c"}}`)
			f.Expect(cluster.Client.DeleteAllOf(f.ctx, &batchv1.Job{}, client.InNamespace(f.namespace), client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
			f.Expect(f.drift(false)).To(BeEmpty())
		},
		"an object that only client-side apply takes": func(f *fixture) {
			f.deploy(edited(web, "templates/workload.yaml", "- name: main\n", "- name: main\n          env: [{name: A, value: a}, {name: A, value: a}]\n"), "")
			f.Expect(f.drift(false)).To(BeEmpty())
			f.remove("web", &appsv1.Deployment{})
			f.Expect(f.drift(true)).To(ConsistOf("Deployment web (deleted)"))
			f.Expect(f.drift(false)).To(BeEmpty())
		},
	}.run(t)
}

func TestAPatchThatMatchesNothingLeavesEvenTheCRDsAlone(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.shipping("1.0.0", inCRDs, "host"), "")
	change := f.change(f.shipping("2.0.0", inCRDs, "host", "retries"), "")
	change.Patches = []appv1.Patch{{Target: appv1.PatchTarget{Kind: "Pod"}, Patch: "- {op: remove, path: /spec}"}}
	f.takeWrites()
	f.Expect(errorOf(helm.New().Deploy(f.ctx, f.release, change))).To(MatchError(ContainSubstring("matches nothing")))
	f.Expect(f.takeWrites()).To(BeEmpty())
}
