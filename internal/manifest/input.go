package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// input is the files that the user named, and those that they lead to.
type input struct {
	namespace string
	// files go by their path.
	files map[string]*file
	// folders are those that were named, and listed is every file that was named or lies in one of them.
	folders []string
	listed  []*file
	// byKind is an index of listed, made on demand.
	byKind map[string][]*file
	// entries are where reading starts: kustomizations, and the files that are not below one.
	entries []*file
	below   map[*file][]*file
	// workDir is what names are relative to. It is empty if the user gave only absolute paths.
	workDir string
}

func (in *input) add(path string, stdin io.Reader) error {
	if path == Stdin {
		return in.addStdin(stdin)
	}
	if !filepath.IsAbs(path) {
		in.workDir = realPath(".")
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the path %q does not exist", path)
	case err != nil:
		return err
	case !info.IsDir():
		f, err := in.open(filepath.Clean(path))
		if err == nil {
			f.named, in.entries, in.listed = true, append(in.entries, f), append(in.listed, f)
		}
		return err
	}
	files, err := in.filesIn(path)
	if err != nil {
		return err
	} else if len(files) == 0 {
		return fmt.Errorf("the folder %s holds no .yaml, .yml or .json file", path)
	}
	in.folders, in.listed = append(in.folders, realPath(path)), append(in.listed, files...)
	entries, below := outermost(files)
	for _, entry := range entries {
		in.below[entry] = below[entry]
		// A component means something only where it is used.
		if !entry.isComponent() || filepath.Dir(entry.path) == realPath(path) {
			in.entries = append(in.entries, entry)
		}
	}
	return nil
}

func (in *input) addStdin(stdin io.Reader) error {
	if in.files[Stdin] != nil {
		return nil
	} else if stdin == nil {
		return errors.New("there is no standard input to read")
	}
	content, err := io.ReadAll(stdin)
	if err != nil {
		return fmt.Errorf("read standard input: %w", err)
	}
	f := &file{name: "stdin", content: content, named: true}
	in.files[Stdin], in.entries, in.listed = f, append(in.entries, f), append(in.listed, f)
	return nil
}

// open reads a file once, however many names it has.
func (in *input) open(name string) (*file, error) {
	path := filepath.Join(realPath(filepath.Dir(name)), filepath.Base(name))
	if in.files[path] == nil {
		content, err := os.ReadFile(name) //nolint:gosec // Reading the user's files is the point.
		if err != nil {
			return nil, err
		}
		in.files[path] = &file{name: in.shorten(name), path: path, content: content}
	}
	return in.files[path], nil
}

// shorten spells a path as the user would.
func (in *input) shorten(path string) string {
	if relative, err := filepath.Rel(in.workDir, path); err == nil && in.workDir != "" && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// realPath makes a path absolute and free of symbolic links, as kustomize does.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func (in *input) filesIn(folder string) ([]*file, error) {
	names, err := search(folder, nil)
	files := make([]*file, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		files[i], err = in.open(names[i])
	}
	return files, err
}

// outermost leaves out the files that lie beside or below a kustomization, and returns them by that kustomization.
func outermost(files []*file) (entries []*file, below map[*file][]*file) {
	kustomizations := map[string]*file{}
	for _, f := range files {
		if f.isKustomization() {
			kustomizations[filepath.Dir(f.path)] = f
		}
	}
	below = map[*file][]*file{}
	for _, f := range files {
		owner := f
		for _, folder := range f.folders() {
			if k := kustomizations[folder]; k != nil {
				owner = k
			}
		}
		if owner == f {
			entries = append(entries, f)
		} else {
			below[owner] = append(below[owner], f)
		}
	}
	return entries, below
}

// search follows symbolic links, which filepath.WalkDir would skip in silence, but not back into a parent.
func search(folder string, parents []fs.FileInfo) ([]string, error) {
	self, err := os.Stat(folder)
	if err != nil || slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, self) }) {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) || namesKustomization(path)
		switch info, err := os.Stat(path); {
		case err != nil && isManifest:
			return nil, err
		case err != nil:
		case info.IsDir():
			below, err := search(path, append(parents, self))
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case isManifest && info.Mode().IsRegular():
			files = append(files, path)
		}
	}
	return files, nil
}
