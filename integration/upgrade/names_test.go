package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	. "strata.dev/strata/integration/internal/harness"
)

const namesFile, metricsFile = "names.txt", "metrics.txt"

func TestNoReleasedNameIsGone(t *testing.T) {
	current := names(t)
	eachRelease(t, func(t *testing.T, folder string) {
		expectAll(NewWithT(t), filepath.Join(folder, namesFile), current)
	})
}

// expectAll asserts that each line of the file is among the current names.
func expectAll(g Gomega, file string, current []string) {
	released, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	gone := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(released)), "\n"),
		func(name string) bool { return slices.Contains(current, name) })
	g.Expect(gone).To(BeEmpty(), "these were released, and must stay")
}

// metrics lists the name and type of each of Strata's metrics that has a sample.
func (w *world) metrics() []string {
	scrape, err := w.Controller.Metrics(w.Context())
	w.Must(err)
	return regexp.MustCompile(`TYPE strata_.*`).FindAllString(scrape, -1)
}

// names lists the binary's commands and flags, and the checkout's CRD fields and chart values.
func names(t *testing.T) []string {
	g := NewWithT(t)
	read := func(path string, into any) {
		text, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(yaml.Unmarshal(text, into)).To(Succeed())
	}
	var chart jsonSchema
	read("../../helm/strata/values.schema.json", &chart)
	all := slices.Concat(commands(g), chart.fields("values", chart.Definitions))

	paths, _ := filepath.Glob("../../config/crd/*.yaml")
	for _, path := range paths {
		var crd struct {
			Spec struct {
				Names    apiextensionsv1.CustomResourceDefinitionNames
				Versions []struct {
					Name   string
					Schema struct{ OpenAPIV3Schema jsonSchema }
				}
			}
		}
		read(path, &crd)
		for _, version := range crd.Spec.Versions {
			all = append(all, version.Schema.OpenAPIV3Schema.fields(version.Name+" "+crd.Spec.Names.Kind, nil)...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// commands lists each command and flag that shell completion offers.
func commands(g *WithT) (all []string) {
	binary, err := Binary()
	g.Expect(err).NotTo(HaveOccurred())
	complete := func(args ...string) (words []string) {
		result, err := Run(exec.Command(binary, append([]string{"__completeNoDesc"}, args...)...)) //nolint:noctx // It ends at once.
		g.Expect(err).NotTo(HaveOccurred())
		// The last word is a directive to the shell.
		return slices.DeleteFunc(strings.Fields(result.Stdout), func(word string) bool { return word[0] == ':' })
	}
	for _, command := range complete("") {
		for _, flag := range complete(command, "-") {
			all = append(all, "strata "+command+" "+flag)
		}
	}
	return all
}

type jsonSchema struct {
	Ref                     string `json:"$ref"`
	Enum                    []any
	Items                   *jsonSchema
	AllOf                   []jsonSchema
	Properties, Definitions map[string]jsonSchema
}

// fields lists the path of each field below the schema, and each choice of an enum.
func (s jsonSchema) fields(path string, definitions map[string]jsonSchema) (all []string) {
	for _, choice := range s.Enum {
		all = append(all, fmt.Sprintf("%s=%v", path, choice))
	}
	for name, field := range s.Properties {
		all = append(append(all, path+"."+name), field.fields(path+"."+name, definitions)...)
	}
	if s.Items != nil {
		all = append(all, s.Items.fields(path+"[]", definitions)...)
	}
	if s.Ref != "" {
		all = append(all, definitions[filepath.Base(s.Ref)].fields(path, definitions)...)
	}
	for _, part := range s.AllOf {
		all = append(all, part.fields(path, definitions)...)
	}
	return all
}
