package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	kustomize "sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/internal/text"
)

// settings are what Flux or Argo CD adds to the kustomization of a folder. Both spell most of them alike.
type settings struct {
	Namespace      string            `json:"namespace"`
	NamePrefix     string            `json:"namePrefix"`
	NameSuffix     string            `json:"nameSuffix"`
	Patches        []kustomize.Patch `json:"patches"`
	Components     []string          `json:"components"`
	CommonLabels   map[string]string `json:"commonLabels"`
	IgnoresMissing bool              `json:"ignoreMissingComponents"`

	// variables is nil where nothing is substituted.
	variables map[string]string
	// at is what asks for the build.
	at Position
}

func (s settings) amend(k *kustomize.Kustomization, folder string) {
	k.Namespace, k.NamePrefix, k.NameSuffix = cmp.Or(s.Namespace, k.Namespace), cmp.Or(s.NamePrefix, k.NamePrefix), cmp.Or(s.NameSuffix, k.NameSuffix)
	k.Patches = append(k.Patches, s.Patches...)
	for _, component := range s.Components {
		if !s.IgnoresMissing || exists(filepath.Join(folder, component)) {
			k.Components = append(k.Components, component)
		}
	}
	if len(s.CommonLabels) > 0 {
		k.Labels = append(k.Labels, kustomize.Label{Pairs: s.CommonLabels})
	}
	k.BuildMetadata = append(k.BuildMetadata, kustomize.OriginAnnotations)
}

// build adds what kustomize makes of a folder, and returns that with the files that went into it. If the build fails
// it adds the folder's files one by one, and returns nothing.
func (t *tree) build(folder string, with settings, from origin) (*part, map[*file]bool) {
	disk := &offlineDisk{FileSystem: filesys.MakeFsOnDisk(), tree: t, folder: folder, with: with, read: map[*file]bool{}, verbatim: map[string]bool{}}
	own := t.kustomizationOf(folder)
	if own == nil {
		disk.generated = t.generate(folder)
	}
	built, err := disk.run()
	if err != nil {
		t.problems.Warnf(with.at, "kustomize cannot build %s, so its files are read as they are: %s", t.shorten(folder), t.causeOf(err))
		for f := range disk.read {
			if _, faults := f.parse(); !disk.verbatim[f.path] {
				t.problems = append(t.problems, faults...)
			}
		}
		if own != nil {
			t.used[own] = true
		}
		from.namespace = cmp.Or(with.Namespace, from.namespace)
		for _, entry := range t.entriesOf(folder, own) {
			t.guess(entry, from)
		}
		return nil, nil
	}
	maps.Copy(t.used, disk.read)
	p := t.addPart(from)
	for _, object := range built {
		t.addBuilt(p, object, folder, cmp.Or(own, t.entry), with.variables)
	}
	return p, disk.read
}

func (t *tree) kustomizationOf(folder string) *file {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if f, err := t.open(filepath.Join(folder, name)); err == nil && f.isKustomization() {
			return f
		}
	}
	return nil
}

// entriesOf returns the files and kustomizations of a folder, as they would be without its own kustomization.
func (t *tree) entriesOf(folder string, own *file) []*file {
	entries, _ := outermost(slices.DeleteFunc(t.readable(folder), func(f *file) bool { return f == own }))
	return slices.DeleteFunc(entries, func(f *file) bool {
		// A symbolic link may lead to a kustomization whose failure led here.
		return f.isComponent() || own != nil && f.isKustomization() && !strings.HasPrefix(f.path, folder+string(filepath.Separator))
	})
}

func (t *tree) readable(folder string) []*file {
	files, err := t.filesIn(folder)
	if err != nil {
		t.problems.Errorf(Position{File: t.shorten(folder)}, "%v", err)
		return nil
	}
	return files
}

// generate returns the kustomization that Flux writes for a folder with none.
func (t *tree) generate(folder string) *kustomize.Kustomization {
	k := &kustomize.Kustomization{}
	for _, f := range t.entriesOf(folder, nil) {
		path, _ := filepath.Rel(folder, f.path) // Both are absolute.
		if _, faults := f.parse(); f.isKustomization() {
			k.Resources = append(k.Resources, filepath.Dir(path))
		} else if f.first().get("metadata") != nil || len(faults) > 0 && f.mayMatter() {
			k.Resources = append(k.Resources, path)
		}
	}
	return k
}

func (d *offlineDisk) run() (built []*resource.Resource, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it crashed: %v", cause)
		}
	}()
	// The default options allow no plugin, and no Helm. Flux lets a kustomization use files outside its folder.
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = kustomize.LoadRestrictionsNone
	objects, err := krusty.MakeKustomizer(options).Run(d, d.folder)
	if err != nil {
		return nil, err
	}
	return objects.Resources(), nil
}

// outerFolders matches the part of kustomize's errors that retraces its way to the folder at fault.
var outerFolders = regexp.MustCompile(`(?s)^.*(?:of|for|from) path ('.*?':)|accumulating resources: (?:accumulation err=)?`)

func (t *tree) causeOf(err error) string {
	cause := outerFolders.ReplaceAllString(err.Error(), "$1")
	if t.workDir != "" {
		cause = strings.ReplaceAll(cause, t.workDir+string(filepath.Separator), "")
	}
	return text.Shorten(strings.Join(strings.Fields(cause), " "), 500)
}

// addBuilt gives an object the position at which it was written. What a generator made has that of the fallback.
func (t *tree) addBuilt(p *part, object *resource.Resource, folder string, fallback *file, variables map[string]string) {
	f, written := fallback, (*node)(nil)
	if from, err := object.GetOrigin(); err == nil && from != nil && from.Path != "" {
		if opened, err := t.open(filepath.Join(folder, from.Path)); err == nil {
			f, written = opened, opened.originalOf(object)
		}
	}
	_ = object.SetOrigin(nil) // It only removes an annotation.
	encoded, err := object.MarshalJSON()
	if err == nil {
		encoded, err = yaml.JSONToYAML(encoded)
	}
	if err != nil {
		t.problems.Warnf(Position{File: f.name}, "%s %s cannot be read: %v", object.GetKind(), object.GetName(), err)
		return
	}
	roots, fault := parseYAML(substitute(object, string(encoded), variables), 0)
	if fault != nil {
		t.problems.Warnf(Position{File: f.name}, "%s %s cannot be read once its variables are substituted: %s", object.GetKind(), object.GetName(), fault.message)
	}
	for _, root := range roots {
		root.takeLines(written, 0)
		t.addSource(p, f, root)
	}
}

// originalOf returns the object that a built one came from, whose name may since have gained a prefix or a suffix.
func (f *file) originalOf(object *resource.Resource) *node {
	var best *node
	bestFit := -1
	roots, _ := f.parse()
	for _, root := range roots {
		fit := 0
		if name := root.textAt("metadata", "name"); strings.Contains(object.GetName(), name) {
			fit = 2 * len(name)
		}
		if root.textAt("metadata", "namespace") == object.GetNamespace() {
			fit++
		}
		if root.textAt("kind") == object.GetKind() && fit > bestFit {
			best, bestFit = root, fit
		}
	}
	return best
}

// takeLines gives each value the line of its counterpart. What a patch added gets its parent's.
func (n *node) takeLines(written *node, line int) {
	if n.line = line; written != nil {
		n.line = written.line
		// A message about 1.10 must not quote it as 1.1.
		if n.kind != stringKind && n.value == written.value {
			n.text = written.text
		}
	}
	for i, child := range n.children {
		child.takeLines(written.get(cmp.Or(child.key, strconv.Itoa(i))), n.line)
	}
}
