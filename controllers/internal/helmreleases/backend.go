package helmreleases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/gating"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/backend"
)

// ErrWithdrawn says that an admission must be decided again. A HelmRelease's revision is not frozen, and Flux may begin late.
var ErrWithdrawn = errors.New("the admitted change of the HelmRelease is no longer asked for")

// Backend is the backend.Backend of the Apps that stand for HelmReleases. It writes nothing to a target cluster.
// Release.Target may be nil, if Strata cannot use the HelmRelease's kubeconfig.
type Backend struct {
	*Store
	// Storage reads Helm's records.
	Storage backend.Backend
}

// Observe reads the release from Helm's storage where Strata may, and adds what Flux says of it.
func (b *Backend) Observe(ctx context.Context, release backend.Release) (backend.Observation, error) {
	r, ok := b.release(release.App)
	if !ok {
		return backend.Observation{}, ErrWithdrawn
	}
	const takesWord = "only Flux judges this release, and its health is not followed, because Strata "
	if release.Target == nil {
		return observation(r, unread(r, takesWord+"cannot use its way to the cluster: "+release.Unreachable), release), nil
	}
	stored, err := b.Storage.Observe(ctx, release)
	switch {
	case apierrors.IsForbidden(err) && release.ServiceAccount != "":
		stored = unread(r, fmt.Sprintf(takesWord+"reads it as the service account %s, which may not list Secrets in %s; "+
			"grant that and the right to read its objects, or add %s to Strata's trusted namespaces", release.ServiceAccount, release.Key.Namespace, r.Namespace))
	case apierrors.IsForbidden(err):
		stored = unread(r, takesWord+"may not list Secrets in "+release.Key.Namespace)
	case err != nil:
		return stored, err
	}
	return observation(r, stored, release), nil
}

// Deploy opens the gate once the source is ready and the earlier layers are fit, and returns when Flux has finished.
func (b *Backend) Deploy(ctx context.Context, release backend.Release, change backend.Change) (backend.Observation, error) {
	for {
		changed := b.nextChange(release.App)
		r, progress := b.progress(release.App, change.Revision)
		var err error
		var tooLate <-chan time.Time
		if unbegun := (progress.Phase == ordered.Waiting || progress.Phase == ordered.Closed) && !r.Begun(change.Revision); unbegun {
			admission := r.StoredStatus().Admission
			if admission.Suspended || r.Annotations[appv1.PausedAnnotation] == "true" || admission.StartBy != nil && time.Until(admission.StartBy.Time) <= 0 {
				return backend.Observation{}, cmp.Or(b.withdraw(ctx, r, change.Revision), ErrWithdrawn)
			} else if admission.StartBy != nil {
				tooLate = time.After(time.Until(admission.StartBy.Time))
			}
		}
		switch progress.Phase {
		case ordered.Superseded:
			return backend.Observation{}, ErrWithdrawn
		case ordered.Done:
			return b.verify(ctx, r, release, change)
		case ordered.Failed:
			seen, _ := b.Observe(ctx, release) // The failure says more than an error of this would.
			return seen, &FailedError{b, release.App, change.Revision, progress}
		case ordered.Waiting:
			release.Waiting(progress.Message)
		case ordered.Closed:
			// What has begun once goes on, even if an earlier layer has failed since.
			if r.Pending() || change.Unrecorded {
				err = change.MayBegin(ctx)
			}
			if err == nil {
				err = b.open(ctx, r)
			}
		}
		if err != nil {
			return backend.Observation{}, err
		}
		select {
		case <-ctx.Done():
			return backend.Observation{}, ctx.Err()
		case <-tooLate:
		case <-changed:
		}
	}
}

func (b *Backend) progress(app *appv1.App, admitted appv1.Revision) (ordered.Release, ordered.Progress) {
	r, ok := b.release(app)
	if !ok {
		return r, ordered.Progress{Phase: ordered.Superseded}
	}
	return r, r.ProgressOf(admitted, b.usersOf(r.Source), b.trust)
}

// open opens the gate of exactly that version. If there is another, its event is on the way.
func (b *Backend) open(ctx context.Context, r ordered.Release) error {
	_, err := gating.Annotate(ctx, b.client, keys.Of(r), r.ResourceVersion, r.Opening())
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// withdraw closes a gate that was opened for the revision.
func (b *Backend) withdraw(ctx context.Context, r ordered.Release, admitted appv1.Revision) error {
	if _, opened := r.Opened(); opened != admitted {
		return nil
	}
	_, err := gating.Annotate(ctx, b.client, keys.Of(r), "", ordered.Withdrawing())
	return client.IgnoreNotFound(err)
}

// verify has Flux look again if the target does not hold what it has delivered.
func (b *Backend) verify(ctx context.Context, r ordered.Release, release backend.Release, change backend.Change) (backend.Observation, error) {
	seen, err := b.Observe(ctx, release)
	switch {
	case err != nil, seen.Installation == appv1.InstallationComplete && seen.Running.Revision == change.Revision:
		return seen, err
	case r.Revision() != change.Revision:
		return seen, ErrWithdrawn
	}
	return seen, errors.Join(fmt.Errorf("release %s is not as Flux has delivered it: someone else has changed it", release.Key), b.open(ctx, r))
}

// FailedError is a failure that Flux reports. Whether to retry is for Flux to decide.
type FailedError struct {
	backend  *Backend
	app      *appv1.App
	admitted appv1.Revision
	failure  ordered.Progress
}

func (e *FailedError) Error() string { return e.failure.Message }

// AwaitNews returns true once Flux says something else, and false if ctx ends first.
func (e *FailedError) AwaitNews(ctx context.Context) bool {
	for {
		changed := e.backend.nextChange(e.app)
		if _, progress := e.backend.progress(e.app, e.admitted); progress != e.failure {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-changed:
		}
	}
}

// Suspend implements backend.Suspender by closing the gate.
func (b *Backend) Suspend(ctx context.Context, release backend.Release) error {
	r, ok := b.release(release.App)
	if !ok || !r.IsOpen() {
		return nil
	}
	_, err := gating.Annotate(ctx, b.client, keys.Of(r), "", ordered.Closing())
	return client.IgnoreNotFound(err)
}

// Adopt is never called, since every release that exists counts as its HelmRelease's.
func (*Backend) Adopt(context.Context, backend.Release) error { return errors.ErrUnsupported }

// Uninstall is never called, since a deletion is Flux's alone.
func (*Backend) Uninstall(context.Context, backend.Release) error { return errors.ErrUnsupported }

// Abandon is never called either.
func (*Backend) Abandon(context.Context, backend.Release) error { return errors.ErrUnsupported }
