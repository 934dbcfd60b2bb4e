package render

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// What is known of charts is kept up to these bounds, beside the last one.
const (
	maxKnownCharts = 256
	maxKnownCRDs   = 48 << 20
)

// knownCharts holds what the deployer has learnt of charts, the last used first.
type knownCharts struct {
	mu     sync.Mutex
	charts []knownChart
}

type knownChart struct {
	digest string
	// needed is the memory that delivering its last manifest took.
	needed int64
	// crds is nil until they have been read.
	crds *crdFolders
}

type crdFolders struct {
	files       []decodedFile
	size        int64
	inSubcharts bool
}

// needed allows for the live CRDs, and for the answers to writing them. f may be nil.
func (f *crdFolders) needed() int64 {
	if f == nil {
		return 0
	}
	return 2 * f.size
}

type decodedFile struct {
	objects []*unstructured.Unstructured
	err     error
}

func (k *knownCharts) get(digest string) (chart knownChart) {
	k.update(digest, func(c *knownChart) { chart = *c })
	return chart
}

func (k *knownCharts) update(digest string, change func(*knownChart)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	chart := knownChart{digest: digest}
	if i := slices.IndexFunc(k.charts, func(c knownChart) bool { return c.digest == digest }); i >= 0 {
		chart = k.charts[i]
		k.charts = slices.Delete(k.charts, i, i+1)
	}
	change(&chart)
	k.charts = slices.Insert(k.charts[:min(len(k.charts), maxKnownCharts)], 0, chart)
	var size int64
	for i := range k.charts {
		if crds := k.charts[i].crds; crds != nil {
			if size += crds.size; i > 0 && size > maxKnownCRDs {
				k.charts[i].crds, size = nil, size-crds.size
			}
		}
	}
}
