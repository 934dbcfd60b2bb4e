package manifest

import (
	"path/filepath"
	"slices"
	"strings"

	"strata.dev/strata/internal/glob"
)

const (
	chartFile        = "Chart.yaml"
	chartNotRendered = "this Helm chart is not rendered, so what its templates hold is not read; pipe in helm template"
)

// argoPaths returns those of an Application's sources that name a folder of a repository.
func argoPaths(root *node) []*node {
	sources := slices.Clone(root.get("spec", "sources").entries())
	if len(sources) == 0 {
		sources = append(sources, root.get("spec", "source"))
	}
	return slices.DeleteFunc(sources, func(source *node) bool { return source.textAt("path") == "" || source.textAt("chart") != "" })
}

// followArgo reads an Application's paths as Argo CD would. It reports whether all that they hold is known.
func (t *tree) followArgo(app Source, f *file, next origin) bool {
	next.namespace = app.root.textAt("spec", "destination", "namespace")
	complete := true
	for _, source := range argoPaths(app.root) {
		folder := t.locate(source.textAt("path"), f)
		// Every repository has a root, so that one is taken only from a repository of the same name.
		isOther := fromRoot(source.textAt("path")) == "/" && !strings.HasSuffix(strings.TrimSuffix(source.textAt("repoURL"), ".git"), "/"+filepath.Base(folder))
		switch {
		case folder == "" || isOther:
			complete = false
		case !t.firstVisit(folder, next):
		case exists(filepath.Join(folder, chartFile)):
			if templates := filepath.Join(folder, "templates"); exists(templates) && slices.ContainsFunc(t.readable(templates), (*file).mayMatter) {
				t.problems.Warnf(Position{File: t.shorten(filepath.Join(folder, chartFile))}, chartNotRendered)
				complete = false
			}
		case t.kustomizationOf(folder) != nil:
			with := *lenient[settings](source.get("kustomize"))
			with.at = Position{app.file, source.get("path").line}
			t.apply(folder, with, next)
		default:
			t.readDirectory(folder, source.get("directory"), next)
		}
	}
	return complete
}

func (t *tree) readDirectory(folder string, options *node, next origin) {
	for _, f := range t.readable(folder) {
		path, _ := filepath.Rel(folder, f.path) // Both are absolute.
		if filepath.Dir(path) != "." && options.textAt("recurse") != "true" {
			continue
		}
		t.used[f], t.applied[f] = true, true
		path = filepath.ToSlash(path)
		if include := options.textAt("include"); (include == "" || matchesAny(include, path)) && !matchesAny(options.textAt("exclude"), path) {
			t.read(f, next)
		}
	}
}

// matchesAny takes a glob, or several as {a,b}.
func matchesAny(pattern, path string) bool {
	before, rest, _ := strings.Cut(pattern, "{")
	choices, after, _ := strings.Cut(rest, "}")
	return slices.ContainsFunc(strings.Split(choices, ","), func(choice string) bool { return glob.Match(before+choice+after, path) })
}
