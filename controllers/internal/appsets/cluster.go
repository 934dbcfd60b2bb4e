package appsets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/times"
)

const (
	// staleRetry is a backstop: the watch that was behind enqueues the cluster when it catches up.
	staleRetry = time.Second
	// cachePatience bounds the wait for a watch. It may skip our writes when it lists anew, and one cluster that never
	// comes to rest must not keep every AppSet's status back.
	cachePatience = time.Minute
)

// errStale says that the API server has something that our caches lack.
var errStale = errors.New("the App or its cluster keeps changing, or Strata's watch on them is behind")

// reconcileCluster writes a cluster's Apps. It returns when to look again, unless that is zero.
func (c *Controller) reconcileCluster(ctx context.Context, key types.NamespacedName) (again time.Time, _ error) {
	c.mu.Lock()
	r := ptr.Deref(c.records[key], record{})
	c.mu.Unlock()
	if r.wanted == nil {
		return again, nil
	}
	// Deciding from a cache that lacks our last writes would make them all again.
	if limit := r.writtenAt.Add(cachePatience); time.Now().Before(limit) && r.written != r.seen && !kube.Newer(r.seen, r.written) {
		return limit, nil
	}
	var paused pauses
	outcomes, err := c.decide(ctx, r.wanted)
	if slices.ContainsFunc(outcomes, func(o appset.Outcome) bool { return o.Verb == appset.Prune }) {
		paused, err = c.readPauses(ctx, key)
	}
	if err != nil {
		return again, err
	}
	due, again := dueOutcomes(outcomes, paused, r.changedAt.Add(c.settle), time.Now())
	patient := r.staleSince.IsZero() || time.Since(r.staleSince) < cachePatience
	written, refused, err := c.write(ctx, r.wanted, due, patient)
	c.store.refuse(r.wanted, refused)

	c.mu.Lock()
	defer c.mu.Unlock()
	stored := c.records[key]
	if written != "" {
		stored.written, stored.writtenAt = written, time.Now()
	}
	if !errors.Is(err, errStale) {
		stored.staleSince = time.Time{}
	} else if stored.staleSince = cmp.Or(r.staleSince, time.Now()); patient {
		return time.Now().Add(staleRetry), nil
	}
	stored.reports, stored.decided = r.wanted.sets.Reports(r.wanted.cluster, outcomes), r.wanted.sets
	if len(outcomes) == 0 && !r.wanted.cluster.Exists && stored.changes == r.changes {
		delete(c.records, key)
	}
	c.enqueueSets()
	return again, err
}

// dueOutcomes returns those to carry out now, and when time alone makes the next due. It notes a pause in the problem.
func dueOutcomes(outcomes []appset.Outcome, paused pauses, settled, now time.Time) (due []*appset.Outcome, next time.Time) {
	for i := range outcomes {
		o := &outcomes[i]
		if o.Verb == appset.Prune {
			// A pause would hold the uninstall too, but the deletion could then not be taken back.
			if held, until := paused.hold(o.App, now); held {
				o.Problem.Message, next = o.Problem.Message+"; the App is pruned when its pause ends", times.Earlier(next, until)
				continue
			}
		}
		// A label or a Secret that is being replaced is gone for a moment.
		if (o.Verb == appset.Prune || o.Verb == appset.Leave) && now.Before(settled) {
			next = times.Earlier(next, settled)
		} else if o.Verb != "" {
			due = append(due, o)
		}
	}
	return due, next
}

func (c *Controller) decide(ctx context.Context, w *Wanted) ([]appset.Outcome, error) {
	var list appv1.AppList
	if err := c.store.cache.List(ctx, &list, client.MatchingFields{clusterIndex: w.cluster.Key.String()}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the cluster's Apps: %w", err)
	}
	labelled := make([]*appv1.App, len(list.Items))
	for i := range list.Items {
		labelled[i] = &list.Items[i]
	}
	entries := w.sets.Entries(w.cluster)
	for i, e := range entries {
		if c.store.ignores(e) {
			entries[i].Problem = appset.Problem{Reason: priorityv1.AppSetInvalid, Message: "its labels do not match --app-selector=" + c.store.selector.String()}
		}
	}
	return w.sets.Decide(w.cluster, entries, labelled, func(key types.NamespacedName) *appv1.App {
		if app := (&appv1.App{}); c.store.cache.Get(ctx, key, app, client.UnsafeDisableDeepCopy) == nil {
			return app
		}
		return nil
	}), nil
}
