package flux

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
)

const concurrentReads = 16

// awaitReady waits until a release that Flux calls ready is so by Strata's judgement too.
func (a *attempt) awaitReady(ctx context.Context, running *backend.Running) error {
	if !a.change.Wait {
		return nil
	}
	seen, err := a.read(ctx, running.Judged(a.change.HealthChecks))
	if err != nil {
		return err
	}
	c, waited := *a.objects, false
	c.Waiting = func(what string) {
		waited = true
		a.release.Waiting(what)
	}
	if _, err := c.AwaitReady(ctx, seen); err != nil || !waited {
		return err
	}
	stored, err := a.backend.options.Storage.Observe(ctx, a.release)
	if err == nil && (stored.Installation != appv1.InstallationComplete || stored.Running == nil || stored.Running.Revision != running.Revision) {
		return fmt.Errorf("someone else has changed release %s meanwhile, as `helm rollback` does", a.release.Key)
	}
	return err
}

// read leaves to Flux's judgement the CRDs, which are many and large, and what Strata may not read.
func (a *attempt) read(ctx context.Context, judged []health.Object) ([]health.Seen, error) {
	seen := make([]health.Seen, len(judged))
	var reads errgroup.Group
	reads.SetLimit(concurrentReads)
	for i, o := range judged {
		if o.GVK.GroupKind() == objects.CRDKind && o.Rules.Check == nil {
			continue
		}
		reads.Go(func() error {
			live, err := health.Get(ctx, a.release.Target, o)
			if apierrors.IsForbidden(err) {
				a.objects.Warnf(appv1.WarningBackendLimit, nil, "only Flux has judged whether a %s is ready, because Strata may not read it; "+
					"grant Strata the permission to get, list and watch that kind", o.GVK.Kind)
				return nil
			}
			seen[i] = health.Seen{Object: o, Live: live}
			return err
		})
	}
	err := reads.Wait()
	return slices.DeleteFunc(seen, func(s health.Seen) bool { return s.Name == "" }), err
}
