package manifest

import (
	"encoding/json"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/config/crd"
)

// schema is the part of OpenAPI that the CRDs use. A test fails if they come to use more.
type schema struct {
	Type        nodeKind           `json:"type"`
	Description string             `json:"description"`
	Format      string             `json:"format"`
	Nullable    bool               `json:"nullable"`
	Default     any                `json:"default"`
	Properties  map[string]*schema `json:"properties"`
	Additional  *schema            `json:"additionalProperties"`
	Items       *schema            `json:"items"`
	Required    []string           `json:"required"`
	Enum        []string           `json:"enum"`
	Pattern     *regexp.Regexp     `json:"pattern"`

	Minimum       *int64 `json:"minimum"`
	Maximum       *int64 `json:"maximum"`
	MinLength     int    `json:"minLength"`
	MaxLength     int    `json:"maxLength"`
	MinItems      int    `json:"minItems"`
	MaxItems      int    `json:"maxItems"`
	MinProperties int    `json:"minProperties"`

	IntOrString bool     `json:"x-kubernetes-int-or-string"`
	FreeForm    bool     `json:"x-kubernetes-preserve-unknown-fields"`
	ListKeys    []string `json:"x-kubernetes-list-map-keys"`
	Rules       []struct {
		Rule    string `json:"rule"`
		Message string `json:"message"`
	} `json:"x-kubernetes-validations"`

	// ignored marks what the API server owns, and so takes in any shape.
	ignored bool
	// prose marks text that may hold anything, templates included.
	prose bool
}

// schemas holds each kind's schema, from the CRDs that are installed in clusters.
var schemas = sync.OnceValue(func() map[string]*schema {
	byKind := map[string]*schema{}
	files, err := fs.Glob(crd.FS, "*_*.yaml")
	utilruntime.Must(err)
	for _, file := range files {
		var definition struct {
			Spec struct {
				Names    struct{ Kind string }
				Versions []struct {
					Schema struct{ OpenAPIV3Schema *schema }
				}
			}
		}
		content, err := crd.FS.ReadFile(file)
		utilruntime.Must(err)
		content, err = yaml.YAMLToJSON(content)
		utilruntime.Must(err)
		utilruntime.Must(json.Unmarshal(content, &definition))

		root := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
		root.Properties["metadata"] = metadataSchema()
		root.Properties["status"] = &schema{ignored: true}
		byKind[definition.Spec.Names.Kind] = root
	}
	for _, display := range []string{"title", "description"} {
		byKind[catalogKind].Properties["spec"].Properties[display].prose = true
	}
	byKind[appKind].Properties["spec"].Properties["namespaceConfig"].Properties["annotations"].Additional.prose = true
	byKind[appKind].Properties["spec"].Properties["patches"].Items.Properties["patch"].prose = true
	byKind[appSetKind].Properties["spec"].Properties["apps"].Items.Properties["annotations"].Additional.prose = true
	for _, list := range []string{"allow", "deny"} {
		byKind[windowKind].Properties["spec"].Properties[list].Items.Properties["reason"].prose = true
	}
	return byKind
})

// metadataSchema stands in for what CRDs leave to the API server.
func metadataSchema() *schema {
	s := &schema{Type: objectKind, Properties: map[string]*schema{
		"name":        {Type: stringKind},
		"namespace":   {Type: stringKind},
		"labels":      {Type: objectKind, Additional: &schema{Type: stringKind}},
		"annotations": {Type: objectKind, Additional: &schema{Type: stringKind, prose: true}},
	}}
	for _, name := range []string{
		"generateName", "selfLink", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "ownerReferences", "finalizers", "managedFields",
	} {
		s.Properties[name] = &schema{ignored: true}
	}
	return s
}

func (s *schema) fieldNames() []string { return slices.Sorted(maps.Keys(s.Properties)) }

// pathsTo returns every place below the schema where a field of this name belongs.
func (s *schema) pathsTo(name, path string) []string {
	if s.Items != nil {
		return s.Items.pathsTo(name, path+"[]")
	}
	var paths []string
	for _, field := range s.fieldNames() {
		if field == name {
			paths = append(paths, join(path, field))
		}
		paths = append(paths, s.Properties[field].pathsTo(name, join(path, field))...)
	}
	return paths
}

func join(path, field string) string {
	if path == "" {
		return field
	}
	return path + "." + field
}
