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
	"strata.dev/strata/pkg/backend"
)

// patience is how long a HelmRelease may stay blocked before the attempt has failed. What it says at first may be
// about the spec before.
const patience = 3 * time.Second

// attempt follows Flux through one try at a revision.
type attempt struct {
	backend *Backend
	release backend.Release
	change  backend.Change
	source  source

	// hr is the newest state known of the HelmRelease, and never older than the attempt's own write.
	hr *helmv2.HelmRelease
	// phase is the HelmRelease's last one, and since is when it was entered.
	phase phase
	since time.Time

	reconcile, refreshIndex, refetchChart request
}

// step is the outcome of one look at Flux's objects: the release as delivered, or what to wait for.
type step struct {
	delivered *backend.Observation
	waitFor   string
	// within, if set, is when to look again though nothing has changed.
	within time.Duration
}

func (a *attempt) follow(ctx context.Context, changed <-chan struct{}) (backend.Observation, error) {
	var reported string
	for {
		next, err := a.look(ctx)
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

func (a *attempt) judge() verdict {
	return judgeRelease(a.hr, a.change.Chart.Name, a.change.Chart.Version)
}

func (a *attempt) askAgain(ctx context.Context) error {
	return a.reconcile.ask(ctx, a.backend.client, a.hr, a.hr.Status.LastHandledReconcileAt)
}

func (a *attempt) look(ctx context.Context) (step, error) {
	v := a.judge()
	if v.phase != working && a.reconcile.pending(a.hr.Status.LastHandledReconcileAt) {
		v = verdict{working, "helm-controller has not answered the request to reconcile it yet"}
	}
	if v.phase != a.phase {
		a.phase, a.since = v.phase, time.Now()
	}
	switch v.phase {
	case done:
		return a.confirm(ctx)
	case failed:
		return step{}, errors.New(v.message)
	case blocked:
		return a.endure(v.message, patience)
	case sourcing:
		// helm-controller looks again by itself. Asking it to could cancel an install that has just begun.
		if !a.backend.cached(a.source) {
			if err := a.backend.provide(ctx, a.source); err != nil {
				return step{}, err
			}
		}
		return a.endure(v.message, a.sourceTimeout())
	case working:
	}
	return step{waitFor: v.message}, nil
}

// confirm checks Flux's word against Helm's storage: Ready may date from before the release was tampered with.
func (a *attempt) confirm(ctx context.Context) (step, error) {
	stored, err := a.backend.options.Storage.Observe(ctx, a.release)
	if err != nil {
		return step{}, err
	}
	observed := observation(stored, a.hr)
	delivered := observed.Installation == appv1.InstallationComplete && observed.Running != nil
	switch {
	case delivered && a.owesSecondStep(a.hr) && !a.hr.GetUpgrade().DisableHooks:
		return step{waitFor: "the second step of the install"}, a.forceSecondStep(ctx)
	case delivered:
		return step{delivered: &observed}, nil
	case !a.reconcile.made:
		return step{waitFor: "Helm's storage does not hold the admitted revision"}, a.askAgain(ctx)
	}
	return step{}, fmt.Errorf("HelmRelease %s is Ready, but Helm's storage does not hold the admitted revision", client.ObjectKeyFromObject(a.hr))
}

// endure waits until the phase has lasted for the limit, and then fails with its message.
func (a *attempt) endure(message string, limit time.Duration) (step, error) {
	if left := limit - time.Since(a.since); left > 0 {
		return step{waitFor: message, within: left}, nil
	}
	return step{}, errors.New(message)
}
