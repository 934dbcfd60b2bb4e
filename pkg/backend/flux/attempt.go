package flux

import (
	"context"
	"errors"
	"fmt"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/target"
)

// blockedTimeout is how long a HelmRelease may stay blocked before the attempt has failed. Right after a write,
// its status may still describe the previous spec.
const blockedTimeout = 3 * time.Second

// attempt follows Flux through one try at a revision.
type attempt struct {
	backend *Backend
	release backend.Release
	change  backend.Change
	// values are the change's, as JSON: as maps they can take twenty times as much, for as long as Flux takes.
	values  []byte
	source  source
	objects *objects.Client

	// protected holds the objects that Helm must not delete, as they were before.
	protected objects.Set
	// crdsApplied says that Strata has applied crds/, and incomplete that objects of the deployed revision are gone or edited.
	crdsApplied, incomplete bool
	// beginning says that the next writes need the change's MayBegin.
	beginning bool
	// takenUp holds the failures that have been acted on, so that one which comes back ends the attempt.
	takenUp map[string]bool

	// hr is the newest state known of the HelmRelease, and never older than the attempt's own write.
	hr *helmv2.HelmRelease
	// phase is the HelmRelease's last one, and since is when it was entered.
	phase phase
	since time.Time

	reconcile, refreshIndex, refetchChart request
}

// step is the outcome of evaluating Flux's objects once: the release as delivered, or what to wait for.
type step struct {
	delivered *backend.Observation
	waitFor   string
	// within, if set, is when to evaluate again though nothing has changed.
	within time.Duration
}

func (a *attempt) follow(ctx context.Context, changed <-chan struct{}) (backend.Observation, error) {
	var reported string
	for {
		next, err := a.evaluate(ctx)
		if err != nil {
			return backend.Observation{}, err
		}
		if next.delivered != nil {
			return *next.delivered, nil
		}
		if next.waitFor != reported {
			reported = next.waitFor
			a.release.Waiting(fmt.Sprintf("HelmRelease %s: %s", a.hr.Name, reported))
		}
		memory.Release(ctx)
		var timer <-chan time.Time
		if next.within > 0 {
			timer = time.After(next.within)
		}
		select {
		case <-ctx.Done():
			return backend.Observation{}, context.Cause(ctx)
		case <-timer:
		case <-changed:
		}
		if err := a.catchUp(ctx); err != nil {
			return backend.Observation{}, err
		}
	}
}

// catchUp takes the HelmRelease from the cache, unless the cache lags behind what is known.
func (a *attempt) catchUp(ctx context.Context) error {
	if err := a.backend.available(ctx); err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(a.hr)
	hr := a.backend.releases.Get(key)
	if hr == nil {
		// Not there yet, or gone already: only the API server can tell.
		hr = &helmv2.HelmRelease{}
		if err := a.backend.client.Get(ctx, key, hr); err != nil {
			return wrap(err, "reading HelmRelease %s", key)
		}
	}
	order, err := resourceversion.CompareResourceVersion(hr.ResourceVersion, a.hr.ResourceVersion)
	switch {
	case err != nil:
		return wrap(err, "reading HelmRelease %s", key)
	case order <= 0:
		return nil
	case hr.UID != a.hr.UID, hr.Generation != a.hr.Generation:
		return fmt.Errorf("HelmRelease %s was edited or deleted by someone else", key)
	}
	a.hr = hr
	return nil
}

func (a *attempt) progress() progress {
	return releaseProgress(a.hr, a.change.Chart.Name, a.change.Chart.Version)
}

func (a *attempt) requestReconcile(ctx context.Context) error {
	return a.reconcile.ask(ctx, a.backend.client, a.hr, a.hr.Status.LastHandledReconcileAt)
}

func (a *attempt) evaluate(ctx context.Context) (step, error) {
	p := a.progress()
	if p.phase != working && a.reconcile.pending(a.hr.Status.LastHandledReconcileAt) {
		p = progress{working, "helm-controller has not answered the request to reconcile it yet"}
	}
	if p.phase != a.phase {
		a.phase, a.since = p.phase, time.Now()
	}
	switch p.phase {
	case done:
		return a.confirm(ctx)
	case failed:
		return step{waitFor: "helm-controller is to try again"}, target.Explain(a.takeUp(ctx, p.message))
	case blocked:
		return a.failAfter(p.message, blockedTimeout)
	case awaitingSource:
		// helm-controller looks again by itself. Asking it to could cancel an install that has just begun.
		if !a.backend.cached(a.source) {
			if err := a.backend.ensureSource(ctx, a.source); err != nil {
				return step{}, err
			}
		}
		return a.failAfter(p.message, a.sourceTimeout())
	case working:
	}
	return step{waitFor: p.message}, nil
}

// confirm checks Flux's status against Helm's storage: Ready may date from before the release was tampered with.
func (a *attempt) confirm(ctx context.Context) (step, error) {
	stored, err := a.backend.options.Storage.Observe(ctx, a.release)
	if err != nil {
		return step{}, err
	}
	observed := observation(stored, a.hr)
	delivered := observed.Installation == appv1.InstallationComplete && observed.Running != nil && observed.Running.Revision == a.change.Revision
	switch {
	case delivered && a.needsSecondStep(a.hr) && !a.hr.GetUpgrade().DisableHooks:
		return step{waitFor: "the second step of the install"}, a.forceUpgrade(ctx, true)
	case delivered && a.incomplete:
		a.incomplete = false
		return step{waitFor: "an upgrade that brings back deleted or edited objects"}, a.forceUpgrade(ctx, false)
	case delivered:
		a.warnOfFloats(ctx, stored.Manifest)
		if err := a.unprotect(ctx, stored.Manifest); err != nil {
			return step{}, target.Explain(err)
		}
		return step{delivered: &observed}, target.Explain(a.awaitReady(ctx, stored.Running))
	case !a.reconcile.made:
		a.beginning = a.lacksRecord(stored)
		if err := a.mayBegin(ctx); err != nil {
			return step{}, err
		}
		return step{waitFor: "Helm's storage does not hold the admitted revision"}, a.requestReconcile(ctx)
	}
	return step{}, fmt.Errorf("HelmRelease %s is Ready, but Helm's storage does not hold the admitted revision", client.ObjectKeyFromObject(a.hr))
}

// failAfter waits until the phase has lasted for the limit, and then fails with its message.
func (a *attempt) failAfter(message string, limit time.Duration) (step, error) {
	if left := limit - time.Since(a.since); left > 0 {
		return step{waitFor: message, within: left}, nil
	}
	return step{}, errors.New(message)
}
