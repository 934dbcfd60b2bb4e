package deployer

import (
	"context"
	"fmt"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/kube"
)

// causeToAbandon says why a deleted App's release must be left in place without waiting for the scheduler, or returns "".
func (d *Deployer) causeToAbandon(ctx context.Context, app *appv1.App) (string, error) {
	at := d.Accepted(app)
	if cause, err := d.operations.Terminating(ctx, app); cause != "" || err != nil || at.Local() {
		return cause, err
	}
	if _, cached := d.Inputs.Version(at.Secret()); cached {
		return "", nil
	}
	// The cache may not show a Secret that has just been replaced.
	live := kube.NewInputs(ctx, d.live, d.Namespaces)
	if _, found := live.Version(at.Secret()); found || live.Err != nil {
		return "", live.Err
	}
	return fmt.Sprintf("the kubeconfig in %s is gone", at.Secret()), nil
}

// finish deletes what Strata keeps for a deleted App, and then its finalizer.
func (d *Deployer) finish(ctx context.Context, t *tracked, how *delivery.Outcome) error {
	app := t.app
	if !d.AdoptOnly {
		if err := d.resolver.Prune(ctx, &t.resolver, app, delivery.Snapshots{}, func() error { return nil }); err != nil {
			return err
		}
	}
	if err := d.removeFinalizer(ctx, t); err != nil {
		return err
	}
	t.gone = true
	d.emit(ctx, app, delivery.RemovalEvent(app, how))
	return nil
}
