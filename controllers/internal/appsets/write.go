package appsets

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/kube"
)

const parallelWrites = 4

// write carries the outcomes out, and gives each that fails a problem, unless it is patient and a cache is only behind.
// It returns the last resource version that it made.
func (c *Controller) write(ctx context.Context, w *Wanted, due []*appset.Outcome, patient bool,
) (written string, refused map[string]appset.Problem, _ error) {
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
		case !patient || !errors.Is(err, errStale):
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
