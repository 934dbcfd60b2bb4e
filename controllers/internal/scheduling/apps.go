package scheduling

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/scheduler"
)

// parallelRequests is how many requests one pass has under way at once.
const parallelRequests = 16

// writeApps stores the decisions that are due, actions first. Those that change a target cluster are skipped
// unless the pass is confirmed.
func (c *Controller) writeApps(ctx context.Context, p *pass, confirmed bool) error {
	now, burst := time.Now(), c.state.currentBurst()
	pacing := &p.record.pacing
	var drafts map[types.NamespacedName]draft
	var actions, others []func() error
	reach := p.lastChangedLayer()
	for i, app := range p.objects {
		decision := &p.result.Apps[i]
		if decision.Action.Changes() && !confirmed {
			continue
		}
		next := p.result.AppStatus(p.Snapshot, i)
		// The deployer finds the members of earlier layers, and how to judge them, by their status.
		if confirmed && p.Apps[i].Layer < reach && !p.Apps[i].Deleting && (!samePlace(&app.Status, &next) || !sameToWatch(&app.Status, &next)) {
			written, err := c.writeStatus(ctx, app, next)
			if err != nil {
				return err
			}
			c.announce(ctx, app, written, decision)
			continue
		}
		d := pacing.drafts[p.Apps[i].Key].revised(next.WaitingFor, now)
		at := due(&app.Status, &next, decision, d, c.Settings.Settle.Duration)
		if at.After(d.since) {
			at = burst.postpone(at, d.since)
		}
		switch {
		case at.IsZero():
		case at.After(now):
			if drafts == nil {
				drafts = map[types.NamespacedName]draft{}
			}
			drafts[p.Apps[i].Key] = d
			c.wakeAt(p.Cluster, at)
		case decision.Action.Changes():
			actions = append(actions, c.appWrite(ctx, app, next, decision))
		default:
			others = append(others, c.appWrite(ctx, app, next, decision))
		}
	}
	pacing.drafts = drafts

	writes := slices.Concat(actions, others)
	var group errgroup.Group
	group.SetLimit(waveOf(len(writes)))
	for _, write := range writes {
		group.Go(write)
	}
	return group.Wait()
}

// waveOf returns how many of a pass's writes are under way at once. An API server shares its time among all that it
// is sent, so sent together they would all end late, and the deployer could start on none before.
func waveOf(writes int) int {
	const waves, least = 8, 2
	return min(max(writes/waves, least), parallelRequests)
}

func (c *Controller) appWrite(ctx context.Context, app *appv1.App, next appv1.AppStatus, decision *scheduler.Decision) func() error {
	return func() error {
		written, err := c.writeStatus(ctx, app, next)
		if err == nil {
			c.announce(ctx, app, written, decision)
		}
		if errors.Is(err, errStale) {
			// The App's own event is on its way, and brings another pass.
			return nil
		}
		return err
	}
}

// writeStatus replaces the status of exactly that version of the App, so that no decision outlives its facts.
func (c *Controller) writeStatus(ctx context.Context, app *appv1.App, status appv1.AppStatus) (*appv1.App, error) {
	next := *app
	next.Status = status
	// The client decodes its answer into the object, and so into all that the object shares.
	written := next.DeepCopy()
	switch err := c.client.Status().Update(ctx, written); {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return nil, errStale
	case err != nil:
		return nil, fmt.Errorf("writing the status of App %s/%s: %w", app.Namespace, app.Name, err)
	}
	written.ManagedFields = nil
	c.state.assume(written)
	return written, nil
}
