package render

import (
	"time"

	"helm.sh/helm/v4/pkg/chart/common"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// The deployer and a worker take turns, in gob over the worker's standard input and output. The deployer sends a
// request, and the worker may ask for the chart and for lookups before it sends its result.

type task int

const (
	renderRelease task = iota
	readCRDs
	chooseCRDs
)

// Revision is what a chart's templates are told of their Helm revision and their cluster.
type Revision struct {
	Name, Namespace string
	Version         int
	Upgrade         bool
	FirstDeployed   time.Time
	APIVersions     []string
	KubeVersion     common.KubeVersion
}

type request struct {
	Task     task
	Digest   string
	Values   []byte
	Revision Revision
	Patches  []appv1.Patch
	Floats   bool
	// MaxDecoded bounds the result's Size.
	MaxDecoded int64
}

// toWorker is a request, or a piece of the answer to a question. The last piece has no Data.
type toWorker struct {
	Request     *request
	Status      int
	ContentType string
	Data        []byte
}

// fromWorker has one field set.
type fromWorker struct {
	WantsChart bool
	Lookup     *lookup
	Result     *result
}

// lookup is a read of the App's cluster. A worker has neither its address nor credentials, and cannot ask for a write.
type lookup struct{ Path, Accept string }

type result struct {
	// Outgrown is set by a worker that has taken more than its limit, and so must not be kept.
	Outgrown bool

	Error string
	// InvalidManifest says that Error is about what was rendered, and BadPatch that it is about the patches.
	InvalidManifest, BadPatch bool
	// Size is what the objects take once they are decoded.
	Size int64

	// Record and Objects, a JSON array, are those of renderRelease.
	Record, Objects []byte
	// Files are those of readCRDs, and Chosen holds positions among them.
	Files  []crdFile
	Chosen []int
}

type crdFile struct {
	Objects    []byte
	Error      string
	InSubchart bool
}
