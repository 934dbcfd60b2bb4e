// Package fakebackend is a backend.Backend for unit tests. It keeps releases in memory, and needs no cluster.
package fakebackend

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
)

// Backend is the fake. A test sets its fields before it is used, and reads them afterwards.
type Backend struct {
	Releases map[types.NamespacedName]backend.Observation
	// Err, if set, fails every write.
	Err error
	// Writes names the methods that were called to write, in order.
	Writes []string

	mu sync.Mutex
}

// Observe implements backend.Backend.
func (b *Backend) Observe(_ context.Context, r backend.Release) (backend.Observation, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if seen, ok := b.Releases[r.Key]; ok {
		return seen, nil
	}
	return backend.Observation{Installation: appv1.InstallationAbsent}, nil
}

// Deploy implements backend.Backend.
func (b *Backend) Deploy(ctx context.Context, r backend.Release, c backend.Change) (backend.Observation, error) {
	if err := c.MayBegin(ctx); err != nil {
		return backend.Observation{}, err
	}
	err := b.write("Deploy", r, func(seen *backend.Observation) {
		seen.Installation, seen.Status, seen.Owner = appv1.InstallationComplete, appv1.ReleaseDeployed, r.Owner()
		seen.Running = &backend.Running{Revision: c.Revision, Chart: c.Chart.Name, Version: c.Chart.Version, Values: c.Values}
	})
	seen, _ := b.Observe(ctx, r)
	return seen, err
}

// Adopt implements backend.Backend.
func (b *Backend) Adopt(_ context.Context, r backend.Release) error {
	return b.write("Adopt", r, func(seen *backend.Observation) { seen.Owner = r.Owner() })
}

// Uninstall implements backend.Backend.
func (b *Backend) Uninstall(_ context.Context, r backend.Release) error {
	return b.write("Uninstall", r, func(seen *backend.Observation) { *seen = backend.Observation{} })
}

// Abandon implements backend.Backend.
func (b *Backend) Abandon(_ context.Context, r backend.Release) error {
	return b.write("Abandon", r, func(seen *backend.Observation) {
		if seen.Owner == r.Owner() {
			seen.Owner = backend.Owner{}
		}
	})
}

func (b *Backend) write(method string, r backend.Release, change func(*backend.Observation)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.Writes = append(b.Writes, method); b.Err != nil {
		return b.Err
	}
	seen := b.Releases[r.Key]
	change(&seen)
	if b.Releases[r.Key] = seen; seen.Installation == "" {
		delete(b.Releases, r.Key)
	}
	return nil
}
