package deployer

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/kube"
)

// errChanged ends a reconcile that has learnt of a newer App than it decided on, or that the App is gone.
var errChanged = errors.New("the App has changed")

func (d *Deployer) writeStatus(ctx context.Context, t *tracked, status *appv1.AppStatus) error {
	app := t.app.DeepCopy()
	status.DeepCopyInto(&app.Status)
	return t.received(app, d.client.Status().Update(ctx, app), "cannot write the App's status")
}

func (d *Deployer) addFinalizer(ctx context.Context, t *tracked) error {
	return d.patchFinalizer(ctx, t, controllerutil.AddFinalizer, "cannot add the finalizer "+appv1.Finalizer)
}

func (d *Deployer) removeFinalizer(ctx context.Context, t *tracked) error {
	err := d.patchFinalizer(ctx, t, controllerutil.RemoveFinalizer, "cannot remove the finalizer "+appv1.Finalizer)
	if refusal := refusalIn(err); refusal != "" && refusal != t.removalRefusal {
		t.removalRefusal = refusal
		d.warn(ctx, t.app, refusal)
	}
	return err
}

func (d *Deployer) patchFinalizer(ctx context.Context, t *tracked, edit func(client.Object, string) bool, failure string) error {
	app := t.app.DeepCopy()
	edit(app, appv1.Finalizer)
	// A merge patch replaces the whole list, so without the lock it could undo another controller's edit.
	err := d.client.Patch(ctx, app, client.MergeFromWithOptions(t.app, client.MergeFromWithOptimisticLock{}))
	return t.received(app, err, failure)
}

// reload reads the App from the API server, and returns errChanged if that is not the known version.
func (d *Deployer) reload(ctx context.Context, t *tracked) error {
	known, app := t.app, &appv1.App{}
	err := d.live.Get(ctx, t.key, app)
	if t.gone = apierrors.IsNotFound(err) || err == nil && app.UID != t.uid; t.gone {
		return errChanged
	}
	if err := t.received(app, err, "reading the App"); err != nil || t.app.ResourceVersion == known.ResourceVersion {
		return err
	}
	return errChanged
}

// received takes in the API server's answer to a request about the App.
func (t *tracked) received(app *appv1.App, err error, doing string) error {
	if err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	kube.Strip(app)
	t.remember(app)
	return nil
}

func (d *Deployer) emit(ctx context.Context, app *appv1.App, events []delivery.Event) {
	for _, e := range events {
		d.Event(app, e.Type, e.Reason, e.Message)
		log.FromContext(ctx).Info("App changed", "reason", e.Reason, "message", e.Message)
	}
}
