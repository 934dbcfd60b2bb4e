package patches_test

import (
	"bytes"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/patches"
)

var deployments = appv1.PatchTarget{Kind: "Deployment"}

// Users have this digest in their revisions: mend the code, never the digest. It is the start of sha256sum over
//
//	[{"kind":"Deployment"},[[{"op":"remove","path":"/spec/replicas"}]]]
func TestTheDigestNeverChanges(t *testing.T) {
	for _, text := range []string{
		`[{"path": "/spec/replicas", "op": "remove"}]`,
		"---\n# An autoscaler sets them.\n- op: remove\n  path: /spec/replicas\n---\n",
		"\uFEFF- op: remove\r\n  path: /spec/replicas\r\n",
	} {
		NewWithT(t).Expect(patches.Digest([]appv1.Patch{{Target: deployments, Patch: text}})).To(Equal("7323c7948a3fd1f3d71d"), text)
	}
	NewWithT(t).Expect(patches.Digest(nil)).To(BeEmpty())
}

func TestAManifestIsMarkedOnlyForItsOwnRelease(t *testing.T) {
	const digest = "0123456789abcdef0123"
	web := types.NamespacedName{Namespace: "shop", Name: "web"}
	manifest := patches.Comment(web, digest) + "kind: Pod\n"
	NewWithT(t).Expect(patches.DigestIn(web, manifest)).To(Equal(digest))
	NewWithT(t).Expect(patches.DigestIn(types.NamespacedName{Namespace: "shop", Name: "we"}, manifest)).To(BeEmpty())
}

func TestAPatchThatCannotBeAppliedSaysWhy(t *testing.T) {
	const rendered = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1}}"
	const remove = "[{op: remove, path: /spec/replicas}]"
	for want, patch := range map[string]appv1.Patch{
		"matches nothing":     {Target: appv1.PatchTarget{LabelSelector: "a=b"}, Patch: "- {op: add, path: /a, value: b}"},
		"no resource matches": {Patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: other}}"},
		"/spec/paused":        {Target: deployments, Patch: "- {op: replace, path: /spec/paused/x, value: true}"},
		"the patch is empty":  {Target: deployments, Patch: "# later"},
		"target":              {Target: appv1.PatchTarget{Name: "("}, Patch: "- {op: remove, path: /spec/replicas}"},
		"needs a target":      {Patch: "- {op: remove, path: /spec/replicas}"},
	} {
		_, err := patches.PostRenderer{patch}.Run(bytes.NewBufferString(rendered))
		NewWithT(t).Expect(err).To(MatchError(And(HavePrefix("spec.patches[0]: "), ContainSubstring(want))))
	}
	NewWithT(t).Expect(patches.PostRenderer{{Target: deployments, Patch: remove}}.Run(bytes.NewBufferString(rendered))).To(
		WithTransform((*bytes.Buffer).String, MatchYAML("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {}}")))
}

func TestAMergePatchKeepsItsTypes(t *testing.T) {
	const rendered = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {old: x}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}"
	const patch = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: true, data: {old: null, port: "80", tls: "yes", text: "<a>\n"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, $patch: delete}`
	NewWithT(t).Expect(patches.PostRenderer{{Patch: patch}}.Run(bytes.NewBufferString(rendered))).To(WithTransform((*bytes.Buffer).String,
		MatchYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: true, data: {port: "80", tls: "yes", text: "<a>\n"}}`)))
}
