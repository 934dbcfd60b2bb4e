package flux

import (
	"context"
	"errors"
	"fmt"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
)

const (
	// nudgeAfter is how long a HelmRelease may stay blocked, though its chart is there, before it is reconciled
	// again. helm-controller can look at a source between two writes of its status, and then sleeps for 30 s.
	nudgeAfter = 2 * time.Second
	// giveUpAfter is how much longer it may stay blocked, after that, before the attempt has failed.
	giveUpAfter = 3 * time.Second
)

// attempt follows Flux through one try at a revision.
type attempt struct {
	backend *Backend
	release backend.Release
	change  backend.Change
	source  source
	began   time.Time

	// hr is the newest state known of the HelmRelease, and never older than the attempt's own write.
	hr *helmv2.HelmRelease
	// blockedSince is when the HelmRelease was found blocked with nothing left to wait for.
	blockedSince time.Time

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
	if v.phase != blocked {
		a.blockedSince = time.Time{}
	}
	switch v.phase {
	case done:
		return a.confirm(ctx)
	case failed:
		return step{}, errors.New(v.message)
	case blocked:
		return a.unblock(ctx, v.message)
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

// unblock deals with a HelmRelease that Flux cannot begin on.
func (a *attempt) unblock(ctx context.Context, message string) (step, error) {
	v, err := a.fetchChart(ctx)
	switch {
	case err != nil:
		return step{}, err
	case v.phase == failed:
		return step{}, fmt.Errorf("source-controller cannot fetch the chart from %s: %s", a.change.Repository.URL, v.message)
	case v.phase != done:
		a.blockedSince = time.Time{}
		left := a.timeout() - time.Since(a.began)
		if left <= 0 {
			return step{}, fmt.Errorf("%s after %s: %s", v.message, a.timeout(), message)
		}
		return step{waitFor: v.message, within: left}, nil
	}

	if a.blockedSince.IsZero() {
		a.blockedSince = time.Now()
	}
	patience := nudgeAfter
	if a.reconcile.made {
		patience = giveUpAfter
	}
	if left := patience - time.Since(a.blockedSince); left > 0 {
		return step{waitFor: message, within: left}, nil
	}
	if a.reconcile.made {
		return step{}, errors.New(message)
	}
	a.blockedSince = time.Time{}
	return step{waitFor: message}, a.askAgain(ctx)
}

// timeout bounds the wait for a chart. A short timeout is meant for workloads, not for Flux's queues.
func (a *attempt) timeout() time.Duration {
	timeout := a.release.App.Spec.Upgrade.Timeout
	if newestEntry(a.hr) == nil {
		timeout = a.release.App.Spec.Install.Timeout
	}
	return max(timeout.Duration(), time.Minute)
}

// fetchChart says how far source-controller has got. It believes a failure only when it has had the index, and then
// the chart, fetched afresh: Flux does not know a version that is newer than its copy of the index.
func (a *attempt) fetchChart(ctx context.Context) (verdict, error) {
	b := a.backend
	if !b.cached(a.source) {
		return verdict{working, "its source is being created"}, b.provide(ctx, a.source)
	}
	if a.source.artifact != nil {
		return verdict{phase: done}, nil
	}
	repository := b.repositories.Get(client.ObjectKeyFromObject(a.source.repository))
	chart := b.charts.Get(client.ObjectKeyFromObject(a.source.chart))
	if repository == nil || chart == nil {
		return verdict{working, "its source is being created"}, nil
	}
	v, indexFailure := judgeChart(chart), repositoryFailure(repository)
	if v.phase == done || v.phase == working && indexFailure == "" {
		return v, nil
	}

	// The HelmRepository of a registry has no index, and is never reconciled.
	if repository.Spec.Type != sourcev1.HelmRepositoryTypeOCI {
		handled := repository.Status.LastHandledReconcileAt
		if err := a.refreshIndex.ask(ctx, b.client, repository, handled); err != nil || a.refreshIndex.pending(handled) {
			return verdict{working, "source-controller has not refreshed the index yet"}, err
		}
		if indexFailure != "" {
			return verdict{failed, indexFailure}, nil
		}
	}
	handled := chart.Status.LastHandledReconcileAt
	if err := a.refetchChart.ask(ctx, b.client, chart, handled); err != nil || a.refetchChart.pending(handled) {
		return verdict{working, "source-controller has not fetched the chart yet"}, err
	}
	return v, nil
}
