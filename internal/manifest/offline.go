package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	kustomize "sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// offlineDisk is the file system of one build. kustomize has no option against downloading and cloning, so each
// kustomization reaches it without what is not a local file.
type offlineDisk struct {
	filesys.FileSystem
	tree   *tree
	folder string
	with   settings
	// generated stands in for the folder's kustomization, unless it is nil.
	generated *kustomize.Kustomization
	read      map[*file]bool
	// verbatim has the paths whose bytes become the data of a ConfigMap or a Secret.
	verbatim map[string]bool
}

// ReadFile implements filesys.FileSystem.
func (d *offlineDisk) ReadFile(path string) ([]byte, error) {
	if d.generated != nil && path == filepath.Join(d.folder, "Kustomization") {
		return d.serve(d.generated, d.folder, &file{name: d.with.at.File})
	}
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrInvalid}
	}
	f, err := d.tree.open(path)
	if err != nil {
		return nil, err
	}
	d.read[f] = true
	text, fault := decodeText(f.content)
	switch {
	case namesKustomization(path) && !f.isKustomization():
		// kustomize would count it as the folder's kustomization. Its objects are still read.
		return nil, fmt.Errorf("%s holds objects, under a name that is kustomize's", f.name)
	case d.verbatim[path] && !namesKustomization(path):
		return f.content, nil
	case fault != nil:
		return nil, fmt.Errorf("%s: %w", f.name, fault)
	case !namesKustomization(path):
		return []byte(text), nil
	}
	k := &kustomize.Kustomization{}
	if k.Unmarshal([]byte(text)) != nil {
		// kustomize fails in the same way, and says why. An error from here would become "no kustomization".
		return []byte(text), nil
	}
	return d.serve(k, filepath.Dir(path), f)
}

func (d *offlineDisk) serve(k *kustomize.Kustomization, folder string, f *file) ([]byte, error) {
	modernise(k)
	if folder == d.folder {
		d.with.amend(k, folder)
	}
	(&localiser{d, folder, f}).kustomization(k)
	// kustomize refuses a kustomization with nothing in it.
	k.MetaData = cmp.Or(k.MetaData, &kustomize.ObjectMeta{Name: "unnamed"})
	return json.Marshal(k)
}

// modernise rewrites the deprecated fields, about which kustomize would print a line for each build.
//
//nolint:staticcheck // Repositories still use them.
func modernise(k *kustomize.Kustomization) {
	k.FixKustomization()
	var merges []kustomize.Patch
	for _, patch := range k.PatchesStrategicMerge {
		if isInline(string(patch)) {
			merges = append(merges, kustomize.Patch{Patch: string(patch)})
		} else {
			merges = append(merges, kustomize.Patch{Path: string(patch)})
		}
	}
	// Unlike patches, these see the new names and namespace.
	var transformers []string
	for i, patch := range k.PatchesJson6902 {
		encoded, _ := json.Marshal(map[string]any{ // Strings always encode.
			"apiVersion": konfig.BuiltinPluginApiVersion, "kind": "PatchTransformer", "metadata": map[string]string{"name": fmt.Sprint("json-", i)},
			"path": patch.Path, "patch": patch.Patch, "target": patch.Target,
		})
		transformers = append(transformers, string(encoded))
	}
	if len(k.CommonLabels) > 0 {
		k.Labels = append(k.Labels, kustomize.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
	}
	k.Patches, k.Transformers = append(merges, k.Patches...), append(transformers, k.Transformers...)
	k.PatchesStrategicMerge, k.PatchesJson6902, k.CommonLabels = nil, nil, nil
}

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

// remote matches all that kustomize takes for a URL or a Git repository.
var remote = regexp.MustCompile(`(?i)^(git::|https?:|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[/:])`)

// localiser takes out of one kustomization what cannot be had from local files, and warns of each.
type localiser struct {
	*offlineDisk
	base string
	file *file
}

func (l *localiser) kustomization(k *kustomize.Kustomization) {
	for _, paths := range []*[]string{&k.Resources, &k.Components, &k.Crds, &k.Configurations} {
		*paths = slices.DeleteFunc(*paths, l.lacks)
		for i, path := range *paths {
			// A local file may be named like a repository, which kustomize would clone if the file did not parse.
			if remote.MatchString(path) {
				(*paths)[i] = "./" + path
			}
		}
	}
	for _, plugins := range []*[]string{&k.Generators, &k.Transformers, &k.Validators} {
		*plugins = slices.DeleteFunc(*plugins, l.lacksPlugin)
	}
	k.Patches = slices.DeleteFunc(k.Patches, func(p kustomize.Patch) bool { return l.lacks(p.Path) })
	k.Replacements = slices.DeleteFunc(k.Replacements, func(r kustomize.ReplacementField) bool { return l.lacks(r.Path) })
	for i := range k.ConfigMapGenerator {
		l.data(&k.ConfigMapGenerator[i].KvPairSources)
	}
	for i := range k.SecretGenerator {
		l.data(&k.SecretGenerator[i].KvPairSources)
	}
	if l.lacks(k.OpenAPI["path"]) {
		k.OpenAPI = nil
	}
	for _, chart := range k.HelmCharts {
		l.leaveOut(chart.Name, "is a Helm chart, and none is rendered")
	}
	k.HelmCharts, k.HelmGlobals, k.HelmChartInflationGenerator = nil, nil, nil
}

func (l *localiser) data(sources *kustomize.KvPairSources) {
	sources.EnvSources = slices.DeleteFunc(sources.EnvSources, l.lacks)
	sources.FileSources = slices.DeleteFunc(sources.FileSources, func(source string) bool {
		path := withoutKey(source)
		l.verbatim[l.resolve(path)] = true
		return l.lacks(path)
	})
}

// withoutKey returns the path of a generator's [KEY=]PATH.
func withoutKey(source string) string {
	if key, path, ok := strings.Cut(source, "="); ok && !remote.MatchString(key) || ok && remote.MatchString(path) {
		return path
	}
	return source
}

func (l *localiser) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.base, path)
}

// lacks reports, and warns, that a path names no local file.
func (l *localiser) lacks(path string) bool {
	switch {
	case path == "", exists(l.resolve(path)) && !strings.Contains(path, "://"):
		return false
	case remote.MatchString(path):
		l.leaveOut(path, "is remote, and nothing is fetched")
	default:
		l.leaveOut(path, "does not exist")
	}
	return true
}

// lacksPlugin passes only kustomize's own plugins, and only where their configuration can be seen to name nothing remote.
func (l *localiser) lacksPlugin(entry string) bool {
	config := &file{content: []byte(entry)}
	if !isInline(entry) || remote.MatchString(entry) {
		if l.lacks(entry) {
			return true
		}
		var err error
		if config, err = l.tree.open(l.resolve(entry)); err != nil || remote.MatchString(entry) {
			l.leaveOut(entry, "configures plugins, and is not a plain file")
			return true
		}
	}
	roots, faults := config.parse()
	for _, root := range roots {
		if kind := root.textAt("kind"); root.textAt("apiVersion") != konfig.BuiltinPluginApiVersion || kind == "HelmChartInflationGenerator" {
			l.leaveOut(entry, "needs the plugin "+kind+", and none is run")
			return true
		}
		if path := remotePath(root, false); path != "" {
			return l.lacks(path)
		}
	}
	if len(faults) > 0 {
		l.leaveOut(entry, "cannot be read: "+faults[0].Message)
	}
	return len(faults) > 0
}

// pathKey matches the fields by which kustomize's own plugins name files.
var pathKey = regexp.MustCompile(`(?i)^(paths?|files|envs?|targetFilePath)$`)

// remotePath returns a URL that the configuration of a plugin would have loaded, or "".
func remotePath(n *node, isPath bool) string {
	if path := withoutKey(n.text); isPath && strings.Contains(path, "://") && remote.MatchString(path) {
		return path
	}
	for _, child := range n.children {
		if path := remotePath(child, pathKey.MatchString(child.key) || isPath && n.kind == arrayKind); path != "" {
			return path
		}
	}
	return ""
}

func (l *localiser) leaveOut(entry, why string) {
	at := l.with.at
	if line := l.file.first().lineOf(entry); line > 0 || l.base != l.folder {
		at = Position{l.file.name, line}
	}
	if isInline(entry) {
		entry = "an inline entry"
	}
	l.tree.problems.Warnf(at, "%s %s; the build goes on without it", entry, why)
}

// lineOf returns the line of the first value that is the text, or KEY=text, or 0. It may be called on nil.
func (n *node) lineOf(text string) int {
	if n == nil {
		return 0
	} else if n.text == text || strings.HasSuffix(n.text, "="+text) {
		return n.line
	}
	for _, child := range n.children {
		if line := child.lineOf(text); line > 0 {
			return line
		}
	}
	return 0
}
