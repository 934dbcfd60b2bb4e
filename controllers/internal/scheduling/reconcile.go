package scheduling

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"strata.dev/strata/pkg/snapshot"
)

// errStale says that the API server has something that our caches lack. The watch that brings it has the
// cluster reconciled again.
var errStale = errors.New("a cache is behind")

// Reconcile takes one cluster a step further.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	p := c.decide(key, c.turns.of(key))
	pacing := &p.record.pacing
	// After an error, the events of our own writes must not have the same requests made again at once.
	backingOff := time.Now().Before(pacing.retryAt)

	var err error
	switch {
	case len(p.Apps) == 0:
		err = c.retire(ctx, p)
	case !p.acts():
		c.remember(p)
		err = errors.Join(c.writeApps(ctx, p, false), c.writeLayers(ctx, p, false))
	case backingOff:
		c.wakeAt(key, pacing.retryAt)
		err = c.writeApps(ctx, p, false)
	default:
		err = c.act(ctx, p)
	}
	c.wakeAt(key, p.result.Wake)

	switch {
	case err == nil && !backingOff:
		c.backoff.Forget(key)
	case errors.Is(err, errStale), errors.Is(ctx.Err(), context.Canceled):
		return reconcile.Result{RequeueAfter: c.backoff.When(key)}, nil
	case err != nil:
		pacing.retryAt = time.Now().Add(c.backoff.When(key))
		c.wakeAt(key, pacing.retryAt)
	}
	return reconcile.Result{}, err
}

// act carries out a pass that changes a target cluster. That cannot be taken back, so what the pass rests on is
// first confirmed with the API server, and the cluster is then decided again.
func (c *Controller) act(ctx context.Context, first *pass) error {
	if err := c.confirm(ctx, first); err != nil {
		if !errors.Is(err, errStale) && ctx.Err() == nil {
			c.announceUnconfirmed(first, err)
		}
		return err
	}
	p, err := c.decideInTurn(first)
	if err != nil {
		return err
	}
	c.wakeAt(p.Cluster, p.result.Wake)

	// A turn is stored before it is used, or a crash could leave the next leader giving it to another cluster.
	if stored := c.state.stored(p.record); startsTurn(&stored.Status, &p.result.Status) {
		if err := c.writeLayers(ctx, p, true); err != nil {
			return err
		}
	}
	observeHandOff(p)
	return errors.Join(c.writeApps(ctx, p, true), c.writeLayers(ctx, p, false))
}

// remember makes the pass the scheduler's memory of the cluster.
func (c *Controller) remember(p *pass) {
	c.turns.Lock()
	defer c.turns.Unlock()
	c.rememberInTurn(p)
}

// rememberInTurn is remember for a caller who holds the turns' lock.
func (c *Controller) rememberInTurn(p *pass) {
	census := censusOf(p)
	c.state.Lock()
	p.record.memory, p.record.decided, p.record.census = p.result.Status, p.changes, census
	c.state.Unlock()
	c.enqueue(c.turns.join(p.Cluster, p.result.Rollouts)...)

	// A new dependency may have changed before its events led to this cluster, so decide again.
	if c.state.setInterests(p.Cluster, p.interests()) {
		c.enqueue(p.Cluster)
	}
	if p.Cluster == snapshot.TrustOf(c.Settings).Platform() && !equality.Semantic.DeepEqual(p.Previous, p.result.Status) {
		c.change((*state).tenants)
	}
}

func (s *state) tenants() (tenants []types.NamespacedName) {
	for key := range s.clusters {
		if s.fleet.IsTenant(key) {
			tenants = append(tenants, key)
		}
	}
	return tenants
}
