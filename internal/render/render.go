package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"strata.dev/strata/internal/helmrecord"
	"strata.dev/strata/internal/memory"
)

// ErrManifest marks a manifest that cannot be applied as it was rendered.
var ErrManifest = errors.New("invalid manifest")

// copies is how often a delivery holds each object: as it is wanted, found and written, the last two with managed fields.
const copies = 4

// Release renders a Helm revision, and returns its record and the objects of its manifest. It reserves the memory for
// delivering them. Templates look objects up through the cluster's Host and Transport.
func (p *Pool) Release(ctx context.Context, job Job, revision Revision, cluster *rest.Config) (helmrecord.Record, []*unstructured.Unstructured, error) {
	p = cmp.Or(p, shared)
	var taken *result
	c := p.newCall(ctx, job, request{Task: renderRelease, Revision: revision, Patches: job.Patches, Floats: job.Floats}, func(done *result) { taken = done })
	c.cluster = cluster
	defer c.costly.Try(0)
	// Another cluster's manifest is mostly of the same size, and a wrong guess may cost a second render.
	done, _, err := memory.Load(ctx, p.known.get(job.Chart.Digest).needed, func() (done *result, _ int64, _ error) {
		if err := c.run(ctx); err != nil {
			return nil, 0, err
		}
		done, taken = taken, nil
		needed := copies*done.Size + int64(len(done.Objects)) + helmrecord.Record(done.Record).Memory()
		p.known.update(job.Chart.Digest, func(c *knownChart) { c.needed = needed + needed/16 })
		return done, needed, nil
	})
	if err != nil {
		return nil, nil, err
	}
	manifest, err := decode(done.Objects)
	return done.Record, manifest, err
}

// CRDs returns the objects in crds/ of the chart, and of the subcharts that the job's values enable, or of all if it has
// none. They are shared, so only their metadata may be modified. It reserves the memory for reading and writing them.
func (p *Pool) CRDs(ctx context.Context, job Job) (_ []*unstructured.Unstructured, free func(), _ error) {
	p = cmp.Or(p, shared)
	return memory.Load(ctx, p.known.get(job.Chart.Digest).crds.needed(), func() (crds []*unstructured.Unstructured, _ int64, _ error) {
		folders, err := p.crdFolders(ctx, job)
		if err != nil {
			return nil, 0, err
		}
		files := folders.files
		if folders.inSubcharts && job.Values != nil {
			files = nil
			c := p.newCall(ctx, job, request{Task: chooseCRDs}, func(done *result) {
				for _, i := range done.Chosen {
					files = append(files, folders.files[i])
				}
			})
			defer c.costly.Try(0)
			if err := c.run(ctx); err != nil {
				return nil, 0, err
			}
		}
		for _, file := range files {
			if file.err != nil {
				return nil, 0, file.err
			}
			for _, u := range file.objects {
				crds = append(crds, WithOwnMetadata(u))
			}
		}
		return crds, folders.needed(), nil
	})
}

// crdFolders reads a chart's crds/ once for all clusters.
func (p *Pool) crdFolders(ctx context.Context, job Job) (folders *crdFolders, _ error) {
	c := p.newCall(ctx, job, request{Task: readCRDs}, func(done *result) {
		folders = &crdFolders{size: done.Size, files: make([]decodedFile, len(done.Files))}
		for i, file := range done.Files {
			if folders.inSubcharts = folders.inSubcharts || file.InSubchart; file.Error != "" {
				folders.files[i].err = errors.New(file.Error)
			} else {
				folders.files[i].objects, folders.files[i].err = decode(file.Objects)
			}
		}
		p.known.update(job.Chart.Digest, func(c *knownChart) { c.crds = folders })
	})
	c.needless = func() bool {
		folders = p.known.get(job.Chart.Digest).crds
		return folders != nil
	}
	if c.needless() {
		return folders, nil
	}
	defer c.costly.Try(0)
	err := c.run(ctx)
	return folders, err
}

func decode(text []byte) ([]*unstructured.Unstructured, error) {
	var all []map[string]any
	if err := utiljson.Unmarshal(text, &all); err != nil {
		return nil, fmt.Errorf("reading the rendered objects: %w", err)
	}
	objects := make([]*unstructured.Unstructured, len(all))
	for i, fields := range all {
		objects[i] = &unstructured.Unstructured{Object: fields}
	}
	return objects, nil
}

// WithOwnMetadata returns a copy of the object in which only the metadata may be modified.
func WithOwnMetadata(u *unstructured.Unstructured) *unstructured.Unstructured {
	copied := &unstructured.Unstructured{Object: maps.Clone(u.Object)}
	if metadata, ok := u.Object["metadata"]; ok {
		copied.Object["metadata"] = runtime.DeepCopyJSONValue(metadata)
	}
	return copied
}
