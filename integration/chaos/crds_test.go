package main

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

func TestTheJudgeFindsEachKindOfLoss(t *testing.T) {
	crd, object := crdManifest("east", route, allFields), objectManifest("east", route, holder)
	stored := func(manifest string, uid types.UID, generation int64) *unstructured.Unstructured {
		u := parse(manifest)
		u.SetUID(uid)
		u.SetGeneration(generation)
		return u
	}
	pruned := stored(object, "first", 1)
	unstructured.RemoveNestedField(pruned.Object, "spec", "retries")
	for name, test := range map[string]struct {
		manifest string
		found    *unstructured.Unstructured
		loss     string
	}{
		"a deleted object":        {object, nil, "Route east/logs was deleted"},
		"a replaced object":       {object, stored(object, "second", 1), "created again"},
		"a pruned object":         {object, pruned, "lost a field"},
		"an older schema":         {crd, stored(crdManifest("east", route, oldFields), "first", 1), "lost a field"},
		"a schema that came back": {crd, stored(crd, "first", 3), "lost a field"},
	} {
		t.Run(name, func(t *testing.T) {
			g, c := NewWithT(t), &custom{}
			g.Expect(c.judge(map[string]*unstructured.Unstructured{test.manifest: stored(test.manifest, "first", 1)})).To(Succeed())
			g.Expect(c.judge(map[string]*unstructured.Unstructured{test.manifest: test.found})).To(MatchError(ContainSubstring(test.loss)))
		})
	}
}
