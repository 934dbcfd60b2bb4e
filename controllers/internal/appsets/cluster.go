package appsets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/kube"
)

const (
	parallelWrites = 4
	// staleRetry is a backstop: the watch that was behind enqueues the cluster when it catches up.
	staleRetry = time.Second
	// cachePatience bounds the wait for the watch to show our writes, which it may skip when it lists anew.
	cachePatience = time.Minute
)

// errStale says that the API server has something that our caches lack.
var errStale = errors.New("a cache is behind")

// reconcileCluster writes a cluster's Apps. It returns when to look again, unless that is 0.
func (c *Controller) reconcileCluster(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	c.mu.Lock()
	c.announce(key)
	r := *c.records[key]
	c.mu.Unlock()
	// Deciding from a cache that lacks our last writes would make them all again.
	if wait := time.Until(r.writtenAt.Add(cachePatience)); wait > 0 && r.written != r.seen && !kube.Newer(r.seen, r.written) {
		return wait, nil
	}
	outcomes, err := c.decide(ctx, r.wanted)
	if err != nil {
		return 0, err
	}
	// A label or a Secret that is being replaced is gone for a moment.
	unsettled := time.Until(r.changedAt.Add(c.settle))
	var due []*appset.Outcome
	var wait time.Duration
	for i := range outcomes {
		if o := &outcomes[i]; unsettled > 0 && (o.Verb == appset.Prune || o.Verb == appset.Leave) {
			wait = unsettled
		} else if o.Verb != "" {
			due = append(due, o)
		}
	}

	written, refused, err := c.write(ctx, r.wanted, due)
	c.store.refuse(r.wanted, refused)

	c.mu.Lock()
	defer c.mu.Unlock()
	stored := c.records[key]
	if written != "" {
		stored.written, stored.writtenAt = written, time.Now()
	}
	if errors.Is(err, errStale) {
		return staleRetry, nil
	}
	stored.reports, stored.decided = r.wanted.sets.Reports(r.wanted.cluster, outcomes), r.changes
	if len(outcomes) == 0 && !r.wanted.cluster.Exists && stored.changes == r.changes {
		delete(c.records, key)
	}
	c.enqueueSets()
	return wait, err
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

// write carries the outcomes out, and gives each that fails a problem. It returns the last resource version that it made.
func (c *Controller) write(ctx context.Context, w *Wanted, due []*appset.Outcome) (written string, refused map[string]appset.Problem, _ error) {
	if len(due) == 0 {
		return "", nil, nil
	}
	unconfirmed := c.confirm(ctx, w, due)
	versions, errs := make([]string, len(due)), make([]error, len(due))
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for i, o := range due {
		if errs[i] = unconfirmed; unconfirmed == nil {
			group.Go(func() error {
				versions[i], errs[i] = c.carryOut(ctx, o)
				return nil
			})
		}
	}
	_ = group.Wait() // Each error is in errs.

	refused = map[string]appset.Problem{}
	for i, o := range due {
		switch err := errs[i]; {
		case err == nil:
			if versions[i] != o.App.ResourceVersion && (written == "" || kube.Newer(versions[i], written)) {
				written = versions[i]
			}
		case !errors.Is(err, errStale):
			o.Problem = appset.Problem{Reason: priorityv1.AppSetFailed, Message: err.Error()}
			refused[o.App.Name] = o.Problem
		}
	}
	return written, refused, errors.Join(slices.Compact(errs)...)
}

func (c *Controller) confirm(ctx context.Context, w *Wanted, due []*appset.Outcome) error {
	current, err := c.store.Confirm(ctx, w)
	if err == nil && slices.ContainsFunc(due, func(o *appset.Outcome) bool { return o.Verb == appset.Prune }) {
		var going bool
		going, err = c.isCRDGoing(ctx)
		current = current && !going
	}
	if err == nil && !current {
		return errStale
	}
	return err
}

// carryOut writes only the very version of the App that was decided on.
func (c *Controller) carryOut(ctx context.Context, o *appset.Outcome) (version string, err error) {
	app := o.App.DeepCopy()
	if o.Verb == appset.Create {
		err = c.client.Create(ctx, app)
	} else {
		// The App comes from the cache, and so loses kubectl's last-applied annotation, which no longer describes it.
		err = c.client.Update(ctx, app)
	}
	if err == nil && o.Verb == appset.Prune {
		log.FromContext(ctx).Info("Pruning an App", "app", keys.Of(app).String(), "appSet", o.Set, "because", o.Problem.Message)
		err = c.client.Delete(ctx, app, client.Preconditions{UID: &app.UID, ResourceVersion: &app.ResourceVersion})
	}
	switch {
	case apierrors.IsAlreadyExists(err):
		return "", c.explainCollision(ctx, app)
	case apierrors.IsConflict(err), apierrors.IsNotFound(err) && o.Verb != appset.Create:
		return "", errStale
	case err == nil && o.Verb == appset.Leave:
		c.event(app, corev1.EventTypeWarning, string(o.Problem.Reason), fmt.Sprintf("AppSet %s leaves the App in place: %s", o.Set, o.Problem.Message))
	}
	return app.ResourceVersion, err
}

// explainCollision tells an App that the cache has yet to show from one that it never will.
func (c *Controller) explainCollision(ctx context.Context, app *appv1.App) error {
	other, err := c.store.live.Resource(appv1.GroupVersion.WithResource("apps")).Namespace(app.Namespace).Get(ctx, app.Name, metav1.GetOptions{})
	if err == nil && !c.store.selector.Matches(labels.Set(other.Labels)) {
		return errors.New("an App of that name exists, which --app-selector leaves out")
	}
	return errStale
}
