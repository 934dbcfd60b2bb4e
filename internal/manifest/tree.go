package manifest

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"strata.dev/strata/internal/text"
)

// tree is all that one entry of the input leads to.
type tree struct {
	*input
	entry *file
	parts []*part
	// used has every file that went into the tree, and applied those that Flux or Argo CD is known to apply.
	used, applied map[*file]bool
	visited       map[visit]bool
	problems      Problems
}

// part is the objects of one file or one build.
type part struct {
	origin
	sources []Source
	// files holds the file that each of the sources was written in.
	files []*file
	// guess is the file that was read on the chance that nothing applies it, or nil.
	guess *file
}

// origin is how the reading came to a part.
type origin struct {
	applier   PeerKey
	namespace string
	depth     int
}

type visit struct {
	applier PeerKey
	folder  string
}

// maxNesting ends a chain of objects that apply each other under ever new names.
const maxNesting = 16

// objects returns what applying the input would create. A base, a patch or a folder that Flux applies is known as such
// only once its user has been built. So every entry is tried, and those that another one used are left out.
func (in *input) objects() (sources []Source, problems Problems) {
	trees, used := map[*file]*tree{}, map[*file]bool{}
	isRepository := false
	// Users tend to lie above what they use, which then need not be tried.
	for _, entry := range slices.SortedStableFunc(slices.Values(in.entries), func(a, b *file) int {
		return cmp.Compare(strings.Count(a.path, string(filepath.Separator)), strings.Count(b.path, string(filepath.Separator)))
	}) {
		if used[entry] {
			continue
		}
		t := in.grow(entry)
		for f := range t.used {
			delete(trees, f)
		}
		maps.Copy(used, t.used)
		trees[entry], isRepository = t, isRepository || entry.isKustomization() || len(t.visited) > 0
	}
	for _, entry := range in.entries {
		t := trees[entry]
		if t == nil || isRepository && in.passOver(entry, &problems) {
			continue
		}
		delete(trees, entry)
		problems = append(problems, t.problems...)
		for _, p := range t.parts {
			if !t.applied[p.guess] {
				sources = append(sources, p.sources...)
			}
		}
	}
	return sources, append(problems, in.unused(used)...).Sorted()
}

// passOver reports whether a file is one of the other things that a repository holds, such as templates for other tools.
func (in *input) passOver(f *file, problems *Problems) bool {
	if f.named || f.isKustomization() {
		return false
	}
	for _, folder := range f.folders() {
		if chart := in.files[filepath.Join(folder, chartFile)]; chart != nil && strings.HasPrefix(f.path, filepath.Join(folder, "templates")) {
			if f.mayMatter() {
				problems.Warnf(Position{File: chart.name}, chartNotRendered)
			}
			return true
		}
	}
	_, faults := f.parse()
	return len(faults) > 0 && !f.mayMatter()
}

// unused names what a kustomization hides.
func (in *input) unused(used map[*file]bool) (problems Problems) {
	for kustomization, files := range in.below {
		var names []string
		for _, f := range files {
			if !used[f] && !f.isKustomization() && f.mayMatter() {
				names = append(names, f.name)
			}
		}
		if len(names) > 0 {
			problems.Warnf(Position{File: kustomization.name}, "no build uses %s; what kustomize leaves out is read only if -f names it", text.Shorten(strings.Join(names, ", "), 400))
		}
	}
	return problems
}

func (in *input) grow(entry *file) *tree {
	t := &tree{input: in, entry: entry, used: map[*file]bool{}, applied: map[*file]bool{}, visited: map[visit]bool{}}
	t.guess(entry, origin{})
	// Following an object adds parts.
	for i := 0; i < len(t.parts); i++ {
		p := t.parts[i]
		for j := range p.sources {
			source := &p.sources[j]
			kind := source.peerKind()
			if kind != Kustomization && kind != Application || p.depth == maxNesting {
				continue
			}
			next := origin{applier: PeerKey{kind, source.key(in.namespace)}, depth: p.depth + 1}
			if kind == Kustomization {
				source.followed = t.followFlux(*source, p.files[j], next)
			} else {
				source.followed = t.followArgo(*source, p.files[j], next)
			}
		}
	}
	return t
}

// guess reads a file, or builds a kustomization, that nothing is known to apply.
func (t *tree) guess(f *file, from origin) {
	t.used[f] = true
	if !f.isKustomization() {
		t.read(f, from).guess = f
	} else if p, _ := t.build(filepath.Dir(f.path), settings{at: Position{File: f.name}}, from); p != nil {
		p.guess = f
	}
}

// apply builds a folder for the object that applies it.
func (t *tree) apply(folder string, with settings, from origin) {
	_, files := t.build(folder, with, from)
	maps.Copy(t.applied, files)
}

func (t *tree) read(f *file, from origin) *part {
	roots, faults := f.parse()
	if f == t.entry || f.mayMatter() {
		t.problems = append(t.problems, faults...)
	}
	p := t.addPart(from)
	for _, root := range roots {
		t.addSource(p, f, root)
	}
	return p
}

func (t *tree) addPart(from origin) *part {
	p := &part{origin: from}
	t.parts = append(t.parts, p)
	return p
}

func (t *tree) addSource(p *part, f *file, root *node) {
	source := Source{file: f.name, root: root, applier: p.applier, namespace: p.namespace}
	if p.depth > 0 || t.entry.isKustomization() {
		source.entry = t.entry
	}
	p.sources, p.files = append(p.sources, source), append(p.files, f)
}

// firstVisit keeps an object that applies itself, as flux-system does, from being followed again.
func (t *tree) firstVisit(folder string, from origin) bool {
	seen := t.visited[visit{from.applier, folder}]
	t.visited[visit{from.applier, folder}] = true
	return !seen
}

// locate returns the folder that a path from a repository's root stands for, or "". Where Git does not mark the root,
// it may be any folder that holds the file.
func (t *tree) locate(path string, from *file) string {
	folders := from.folders()
	roots := slices.DeleteFunc(slices.Clone(t.folders), func(named string) bool { return !slices.Contains(folders, named) })
	if top := slices.IndexFunc(folders, func(folder string) bool { return exists(filepath.Join(folder, ".git")) }); top >= 0 {
		roots, folders = []string{folders[top]}, folders[:top]
	} else if len(folders) > 0 {
		// The file system's root has folders such as media and home, and is no repository.
		folders = folders[:len(folders)-1]
	}
	for _, root := range append(roots, folders...) {
		folder := filepath.Join(root, filepath.FromSlash(fromRoot(path)))
		if info, err := os.Stat(folder); err == nil && info.IsDir() {
			return realPath(folder)
		}
	}
	return ""
}

// fromRoot cleans a path within a repository, and puts a slash before it.
func fromRoot(path string) string { return filepath.ToSlash(filepath.Clean("/" + path)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
