package scheduling

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/snapshot"
)

// stored returns the cluster's ClusterLayers, which has no UID if there is none.
func (s *state) stored(c *cluster) *priorityv1.ClusterLayers {
	s.RLock()
	defer s.RUnlock()
	if c.stored == nil {
		return &priorityv1.ClusterLayers{}
	}
	return c.stored
}

// writeLayers stores the pass in the ClusterLayers. Unless it is urgent, mere progress may be left for later.
func (c *Controller) writeLayers(ctx context.Context, p *pass, urgent bool) error {
	stored, next, pacing := c.state.stored(p.record), &p.result.Status, &p.record.pacing
	dueAt := c.state.currentBurst().postpone(pacing.layersWritten.Add(countsInterval), pacing.layersWritten)
	switch {
	case equality.Semantic.DeepEqual(&stored.Status, next):
	case !urgent && time.Now().Before(dueAt) && onlyProgress(&stored.Status, next):
		c.wakeAt(p.Cluster, dueAt)
	// A namespace that is missing or terminating refuses the object for as long as the cluster has Apps.
	case !urgent && stored.UID == "" && time.Now().Before(pacing.retryAt):
		c.wakeAt(p.Cluster, pacing.retryAt)
		return nil
	default:
		written, err := c.storeLayers(ctx, p, stored)
		if err != nil {
			return err
		}
		pacing.layersWritten = time.Now()
		c.announceLayers(stored, written)
	}
	c.enqueue(c.turns.settle(p.Cluster, p.result.Rollouts)...)
	return nil
}

func (c *Controller) storeLayers(ctx context.Context, p *pass, stored *priorityv1.ClusterLayers) (*priorityv1.ClusterLayers, error) {
	layers := stored.DeepCopy()
	if stored.UID == "" {
		c.state.RLock()
		layers = p.record.layers(p.Cluster).DeepCopy()
		c.state.RUnlock()
		if err := c.client.Create(ctx, layers); err != nil {
			return nil, c.layersError(ctx, p, stored, err)
		}
		c.state.observeLayers(layers.DeepCopy())
	}
	p.result.Status.DeepCopyInto(&layers.Status)
	if err := c.client.Status().Update(ctx, layers); err != nil {
		return nil, c.layersError(ctx, p, layers, err)
	}
	layers.ManagedFields = nil
	c.state.observeLayers(layers)
	return layers, nil
}

// layersError tells a write that lost to someone else's from one that failed. After the former it reads the winner,
// because most changes to a ClusterLayers bring no new pass.
func (c *Controller) layersError(ctx context.Context, p *pass, tried *priorityv1.ClusterLayers, err error) error {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && tried.UID != "" {
		var layers priorityv1.ClusterLayers
		if err = c.live.Get(ctx, p.Cluster, &layers); client.IgnoreNotFound(err) == nil {
			if c.state.forgetLayers(p.Cluster, tried.UID); err == nil {
				c.state.observeLayers(&layers)
			}
			return errStale
		}
	}
	return fmt.Errorf("writing ClusterLayers %s: %w", p.Cluster, err)
}

// retire removes all trace of a cluster that has no Apps.
func (c *Controller) retire(ctx context.Context, p *pass) error {
	stored := c.state.stored(p.record)
	// One that we never wrote is another installation's, or was made ahead of the Apps to pause them.
	settings := stored.Status.Settings
	ours := stored.UID != "" && settings.Namespace == c.Settings.Namespace && settings.AppSelector == c.Settings.AppSelector
	if ours {
		if err := c.client.Delete(ctx, stored, client.Preconditions{UID: &stored.UID}); client.IgnoreNotFound(err) != nil {
			return c.layersError(ctx, p, stored, err)
		}
	}
	c.enqueue(c.turns.settle(p.Cluster, nil)...)
	c.state.setInterests(p.Cluster, nil)

	c.state.Lock()
	record := p.record
	record.census = nil
	if ours || record.stored == nil {
		record.stored, record.memory, record.paused = nil, priorityv1.ClusterLayersStatus{}, false
	}
	if record.decided = p.changes; record.stored == nil && record.changes == p.changes {
		delete(c.state.clusters, p.Cluster)
	}
	c.state.Unlock()
	if p.Cluster == snapshot.TrustOf(c.Settings).Platform() {
		c.change((*state).tenants)
	}
	return nil
}
