// Package manifest reads Kubernetes manifests as people save them, and says with file and line what an API server
// would refuse.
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

	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// StdinFile is the File of a Position in standard input.
const StdinFile = "stdin"

// Source says where an object was written. The zero Source knows of no position.
type Source struct {
	file string
	root *node
}

// At returns the position of a field, or of its nearest parent that was written. A list's entries go by their index.
func (s Source) At(path ...string) Position {
	if s.root == nil {
		return Position{}
	}
	n := s.root
	for _, step := range path {
		child := n.get(step)
		if child == nil {
			break
		}
		n = child
	}
	return Position{s.file, n.line}
}

// Faulty reports whether the reader has already found fault with a field that it requires.
func (s Source) Faulty(path ...string) bool {
	n := s.root.get(path...)
	return s.root != nil && (n == nil || n.faulty)
}

// App is an App and its source.
type App struct {
	*appv1.App
	Source
}

// Policy is an AppPriority and its source.
type Policy struct {
	*priorityv1.AppPriority
	Source
}

// Window is a ChangeWindow and its source.
type Window struct {
	*priorityv1.ChangeWindow
	Source
}

// Set is what some files hold, in the order read. An object with faults is kept, less the fields at fault, so
// that one mistake is not reported again as a missing App.
type Set struct {
	Apps     []App
	Policies []Policy
	Windows  []Window
	Peers    []Peer
	// Inputs are the Catalogs, ConfigMaps and Secrets. Unreadable says where those are that an API server would refuse.
	Inputs     []client.Object
	Unreadable map[client.Object]Position
	Problems   Problems
}

// Read reads files, folders and standard input. Folders are searched for .yaml, .yml and .json files, hidden ones
// aside. Objects without a namespace get the given one. Of two objects with one name the later wins, as it would
// with kubectl apply.
//
// An error means that a path could not be read. Faults in the content are the Set's problems.
func Read(paths []string, stdin io.Reader, namespace string) (*Set, error) {
	r := &reader{namespace: namespace, defined: map[identity]definition{}}
	seen := map[string]bool{}
	for _, path := range paths {
		files, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if seen[file] {
				continue
			}
			seen[file] = true
			name, content, err := load(file, stdin)
			if err != nil {
				return nil, err
			}
			r.file(name, content)
		}
	}
	return &r.Set, nil
}

func load(file string, stdin io.Reader) (name string, content []byte, err error) {
	if file != Stdin {
		content, err = os.ReadFile(file) //nolint:gosec // Reading the user's files is the point.
		return file, content, err
	}
	if stdin == nil {
		return "", nil, errors.New("there is no standard input to read")
	}
	if content, err = io.ReadAll(stdin); err != nil {
		return "", nil, fmt.Errorf("read standard input: %w", err)
	}
	return StdinFile, content, nil
}

// expand returns the files that a path stands for.
func expand(path string) ([]string, error) {
	if path == Stdin {
		return []string{Stdin}, nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the path %q does not exist", path)
	case err != nil:
		return nil, err
	case !info.IsDir():
		return []string{filepath.Clean(path)}, nil
	}
	files, err := search(path, nil)
	if err == nil && len(files) == 0 {
		return nil, fmt.Errorf("the folder %s holds no .yaml, .yml or .json file", path)
	}
	return files, err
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
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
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
