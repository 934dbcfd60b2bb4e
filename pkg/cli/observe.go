package cli

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/live"
	"strata.dev/strata/internal/view"
)

// frameInterval is the least time between two looks at a feed, so that a burst of changes costs one.
const frameInterval = 100 * time.Millisecond

// openFeed reads all that the user may see, which is at least the given namespace.
func (e *environment) openFeed(ctx context.Context, namespace string) (*live.Feed, error) {
	config, err := e.restConfig()
	if err != nil {
		return nil, err
	}
	return live.Open(ctx, config, namespace)
}

func (e *environment) findCluster(m *view.Model, key types.NamespacedName) (view.Cluster, error) {
	key, err := choose(clusterKind, key, m.Clusters())
	cluster, _ := m.Cluster(key)
	e.shell().Adapt(cluster.Fixes)
	return cluster, err
}

func keyOfCluster(c view.Cluster) types.NamespacedName {
	return types.NamespacedName{Namespace: c.Namespace, Name: c.Name}
}

// moment is one look at a feed.
type moment struct {
	objects view.Objects
	now     time.Time
	// outage says why the objects may be out of date.
	outage error
}

func (m moment) model() *view.Model { return view.New(m.objects, m.now) }

// verified returns the model, having checked that no input of the cluster's Apps is newer than their statuses.
// That takes a request for each input, so a view that is redrawn does without.
func (m moment) verified(ctx context.Context, feed *live.Feed, cluster types.NamespacedName) (*view.Model, error) {
	model := m.model()
	trust, known := model.Trust(cluster)
	if !known {
		return model, nil
	}
	var err error
	if m.objects.Outdated, err = feed.Outdated(ctx, model.AppsOf(cluster), trust); len(m.objects.Outdated) > 0 {
		model = m.model()
	}
	return model, err
}

// follow calls look at every change and every second, until it is done or fails, or the context ends.
func follow(ctx context.Context, feed *live.Feed, look func(moment) (done bool, err error)) error {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() { defer close(stopped); feed.Follow(ctx) }()
	defer func() { cancel(); <-stopped }()

	for {
		changed := feed.Changed()
		objects, outage := feed.Objects()
		if live.Denied(outage) {
			return outage
		}
		if done, err := look(moment{objects, time.Now(), outage}); done || err != nil {
			return err
		}
		if !live.Await(ctx, changed, frameInterval, time.Second) {
			return ctx.Err()
		}
	}
}
