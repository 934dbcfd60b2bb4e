// Package manifest reads Kubernetes manifests as people save them, and says with file and line what an API server
// would refuse.
package manifest

import (
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Source says where an object was written. The zero Source knows of no position.
type Source struct {
	file string
	root *node
	// entry is the file of the input that led to the object. It is nil if that is the object's own file.
	entry *file
	// applier is the object whose path holds this one, and namespace is what it gives to objects that name none.
	applier   PeerKey
	namespace string
	// followed is set once the paths that the object applies have been read.
	followed bool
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

// HasFault reports whether the reader has found fault with any field.
func (s Source) HasFault() bool { return s.root != nil && s.root.hasFault() }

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
	// AppSets have not written their Apps. Clusters are those of Cluster API.
	AppSets  []AppSet
	Clusters []*metav1.PartialObjectMetadata
	// Peers may hold an object more than once, as several clusters of one repository have it.
	Peers           []Peer
	HelmReleases    []Release
	OCIRepositories []OCIRepository
	HelmCharts      []HelmChart
	Namespaces      []Namespace
	// Others are the objects that no layer can hold, and that something may have to wait for or that have a sync wave.
	Others []Other
	// Inputs are the Catalogs, ConfigMaps and Secrets. Unreadable says where those are that an API server would refuse.
	Inputs     []client.Object
	Unreadable map[client.Object]Position
	Problems   Problems
}

// Read reads files, folders and standard input. Folders are searched for .yaml, .yml and .json files, hidden ones
// aside. Kustomizations are built, and the paths that Flux and Argo CD apply are followed. Objects without a namespace
// get the given one. Of two objects with one name the later wins, as it would with kubectl apply.
//
// An error means that a path could not be read. Faults in the content are the Set's problems.
func Read(paths []string, stdin io.Reader, namespace string) (*Set, error) {
	in := &input{namespace: namespace, files: map[string]*file{}, below: map[*file][]*file{}}
	for _, path := range paths {
		if err := in.add(path, stdin); err != nil {
			return nil, err
		}
	}
	r := &reader{namespace: namespace, defined: map[identity]definition{}, clashes: map[[2]*file]bool{}}
	sources, problems := in.objects()
	r.Problems = problems
	for _, source := range sources {
		r.document(source)
	}
	return &r.Set, nil
}
