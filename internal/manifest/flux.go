package manifest

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
)

// followFlux builds a Kustomization's path as kustomize-controller would. It reports whether the path is here.
func (t *tree) followFlux(source Source, f *file, next origin) bool {
	spec := source.root.get("spec")
	folder := t.fluxFolder(spec, f)
	if folder != "" && t.firstVisit(folder, next) {
		with := *lenient[settings](spec)
		with.Namespace, with.at = spec.textAt("targetNamespace"), source.At("spec", "path")
		with.CommonLabels = *lenient[map[string]string](spec.get("commonMetadata", "labels"))
		with.variables = t.variables(spec.get("postBuild"), next.applier.Key.Namespace, f)
		t.apply(folder, with, next)
	}
	return folder != ""
}

func (t *tree) fluxFolder(spec *node, f *file) string {
	wanted, name := fromRoot(spec.textAt("path")), spec.textAt("sourceRef", "name")
	switch {
	case spec.textAt("sourceRef", "kind") == "ExternalArtifact":
		return t.artifactFolder(name, wanted, f)
	// Every repository has a root, so finding one does not show that this repository is meant.
	case wanted == "/" && name != "flux-system":
		return ""
	}
	return t.locate(wanted, f)
}

// artifactFolder finds the folder that an ArtifactGenerator copies to a path of an artifact.
func (t *tree) artifactFolder(name, wanted string, f *file) string {
	for _, generator := range t.nearest("ArtifactGenerator", f) {
		for _, artifact := range generator.get("spec", "artifacts").entries() {
			for _, rule := range artifact.get("copy").entries() {
				_, from, _ := strings.Cut(rule.textAt("from"), "/")
				_, to, _ := strings.Cut(rule.textAt("to"), "/")
				from, isContent := strings.CutSuffix(from, "**")
				if !isContent {
					to = path.Join(to, path.Base(from))
				}
				rest, isBelow := strings.CutPrefix(wanted+"/", strings.TrimSuffix(fromRoot(to), "/")+"/")
				if folder := t.locate(path.Join(from, rest), f); artifact.textAt("name") == name && isBelow && folder != "" {
					return folder
				}
			}
		}
	}
	return ""
}

// nearest returns the objects of a kind: first those that the tree has so far, then those of the input's files.
// Clusters use the same names for such objects, so the files that share the most folders with f come first.
func (t *tree) nearest(kind string, f *file) []*node {
	var found []*node
	for _, p := range t.parts {
		for _, source := range p.sources {
			if source.root.textAt("kind") == kind {
				found = append(found, source.root)
			}
		}
	}
	folders := append(f.folders(), "")
	distance := func(other *file) int {
		return slices.IndexFunc(folders, func(folder string) bool {
			return folder == "" || strings.HasPrefix(other.path, folder+string(filepath.Separator))
		})
	}
	for _, other := range slices.SortedStableFunc(slices.Values(t.holding(kind)), func(a, b *file) int { return cmp.Compare(distance(a), distance(b)) }) {
		roots, _ := other.parse()
		found = append(found, slices.DeleteFunc(slices.Clone(roots), func(root *node) bool { return root.textAt("kind") != kind })...)
	}
	return found
}

// holding returns the listed files that hold an object of a kind.
func (in *input) holding(kind string) []*file {
	if in.byKind == nil {
		in.byKind = map[string][]*file{}
		for _, f := range in.listed {
			roots, _ := f.parse()
			for _, root := range roots {
				if files := in.byKind[root.textAt("kind")]; len(files) == 0 || files[len(files)-1] != f {
					in.byKind[root.textAt("kind")] = append(files, f)
				}
			}
		}
	}
	return in.byKind[kind]
}

// variables returns those of spec.postBuild that the input has, or nil if there is no such field. Secrets are not
// used: they are encrypted or absent, and their values must not reach a message.
func (t *tree) variables(postBuild *node, namespace string, f *file) map[string]string {
	if postBuild == nil {
		return nil
	}
	variables := map[string]string{}
	var configMaps []*node
	for _, from := range postBuild.get("substituteFrom").entries() {
		if from.textAt("kind") != "ConfigMap" {
			continue
		} else if configMaps == nil {
			configMaps = t.nearest("ConfigMap", f)
		}
		if i := slices.IndexFunc(configMaps, func(n *node) bool {
			return n.textAt("metadata", "name") == from.textAt("name") && cmp.Or(n.textAt("metadata", "namespace"), namespace) == namespace
		}); i >= 0 {
			maps.Copy(variables, configMaps[i].get("data").texts())
		}
	}
	maps.Copy(variables, postBuild.get("substitute").texts())
	return variables
}

// variable matches an escaped $, ${NAME} and ${NAME:=DEFAULT}.
var variable = regexp.MustCompile(`\$\$|\$\{(\w+)(?:(:?[=-])([^{}]*))?\}`)

// substitute fills in an object's YAML. A variable with neither a value nor a default stays as it is written.
func substitute(object *resource.Resource, text string, variables map[string]string) string {
	const optOut = "kustomize.toolkit.fluxcd.io/substitute"
	if variables == nil || object.GetLabels()[optOut] == "disabled" || object.GetAnnotations()[optOut] == "disabled" {
		return text
	}
	return variable.ReplaceAllStringFunc(text, func(written string) string {
		match := variable.FindStringSubmatch(written)
		switch value, known := variables[match[1]]; {
		case written == "$$":
			return "$"
		case value == "" && match[2] != "":
			return match[3]
		case known:
			return strings.ReplaceAll(value, "\n", "")
		}
		return written
	})
}
