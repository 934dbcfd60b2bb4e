package manifest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	kustomize "sigs.k8s.io/kustomize/api/types"
)

// file is a file, or standard input. It is parsed when its objects are first asked for.
type file struct {
	// name is for messages. path is absolute, and empty for standard input.
	name, path string
	content    []byte
	// named is set if the user asked for this very file.
	named bool

	parsed bool
	roots  []*node
	faults Problems
}

// parse returns the objects, with lists unpacked, and what kept others from being read.
func (f *file) parse() ([]*node, Problems) {
	if f.parsed {
		return f.roots, f.faults
	}
	f.parsed = true
	text, err := decodeText(f.content)
	if err != nil {
		f.take(nil, err)
		return nil, f.faults
	}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		// What only looks like JSON may be YAML's flow style, or a template.
		if roots, err := parseJSON(text); err == nil || strings.EqualFold(filepath.Ext(f.name), ".json") && !strings.Contains(text, "{{") {
			f.take(roots, err)
			return f.roots, f.faults
		}
	}
	for linesBefore, document := range documents(text) {
		f.take(parseYAML(document, linesBefore))
	}
	return f.roots, f.faults
}

func (f *file) take(roots []*node, err *syntaxError) {
	if err != nil {
		f.faults.Errorf(Position{f.name, err.line}, "%s", err.message)
	}
	for _, root := range roots {
		switch {
		case root.template:
			f.faults.Errorf(Position{f.name, root.line}, "%s", unrendered(templateIn(root)))
		case root.kind == arrayKind:
			f.take(root.children, nil)
		case strings.HasSuffix(root.textAt("kind"), "List") && root.get("items") != nil:
			f.take(root.get("items").entries(), nil)
		case root.kind == objectKind:
			f.roots = append(f.roots, root)
		}
	}
}

// first returns the first object, or nil.
func (f *file) first() *node {
	if roots, _ := f.parse(); len(roots) > 0 {
		return roots[0]
	}
	return nil
}

func namesKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// isKustomization looks beyond the name, which people also give to a file that holds Flux's kind of that name.
func (f *file) isKustomization() bool {
	return namesKustomization(f.path) && f.first().get("spec") == nil
}

func (f *file) isComponent() bool {
	return f.isKustomization() && f.first().textAt("kind") == kustomize.ComponentKind
}

var orderedKind = regexp.MustCompile(
	`\bkind"?:\s*["']?(App|AppPriority|AppSet|Catalog|ChangeWindow|HelmRelease|Application|ApplicationSet|ResourceSet)\b|kustomize\.toolkit\.fluxcd\.io/v`)

// mayMatter reports whether the file seems to hold something that bears on order. It need not be valid YAML.
func (f *file) mayMatter() bool {
	text, err := decodeText(f.content)
	return err != nil || orderedKind.MatchString(text)
}

// folders returns the folders that hold the file, from the nearest to the root.
func (f *file) folders() []string {
	var folders []string
	for path := f.path; path != "" && path != filepath.Dir(path); path = filepath.Dir(path) {
		folders = append(folders, filepath.Dir(path))
	}
	return folders
}
