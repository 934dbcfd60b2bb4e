package objects

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"strata.dev/strata/internal/render"
)

func TestCompare(t *testing.T) {
	version := func(name, schema string) string {
		return "{name: " + name + ", served: true, schema: {openAPIV3Schema: " + schema + "}}"
	}
	v1 := func(schema string) string { return version("v1", schema) }
	const ab, a, open = "{properties: {a: {}, b: {}}}", "{properties: {a: {}}}", "{x-kubernetes-preserve-unknown-fields: true}"
	for name, c := range map[string]struct {
		live, wanted string
		differs      bool
		lost         string
	}{
		"the same, but for a default": {v1(a), v1("{nullable: false, properties: {a: {}}}"), false, ""},
		"a new field":                 {v1(a), v1(ab), true, ""},
		"a new version":               {v1(a), v1(a) + "," + version("v2", a), true, ""},
		"a field less":                {v1(ab), v1(a), true, "the field v1.b"},
		"a field less in a list":      {v1("{items: " + ab + "}"), v1("{items: " + a + "}"), true, "the field v1[].b"},
		"a field less in a map":       {v1("{additionalProperties: " + ab + "}"), v1("{additionalProperties: " + a + "}"), true, "the field v1.*.b"},
		"a field of another type":     {v1("{type: object}"), v1("{type: string}"), true, "the field v1"},
		"a version less":              {v1(a) + "," + version("v2", a), v1(a), true, "the version v2"},
		"a version no longer served":  {v1(a), "{name: v1, served: false}", true, "the version v1"},
		"a schema that opens":         {v1(ab), v1(open), true, ""},
		"a schema that closes":        {v1(open), v1(ab), true, "the field v1.*"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			crd := func(versions string) *unstructured.Unstructured {
				parsed, err := render.Parse(t.Context(), "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec: {versions: ["+versions+"]}")
				g.Expect(err).NotTo(HaveOccurred())
				return parsed[0]
			}
			differs, lost := compare(crd(c.live), crd(c.wanted))
			g.Expect(differs).To(Equal(c.differs))
			g.Expect(lost).To(Equal(c.lost))
		})
	}
}
