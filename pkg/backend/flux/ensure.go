package flux

import (
	"context"
	"fmt"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
)

// Prepare has source-controller fetch the chart, so that the hand-over between layers need not wait for it.
func (b *Backend) Prepare(ctx context.Context, app *appv1.App, change backend.Change) error {
	if err := b.available(ctx); err != nil {
		return err
	}
	s, err := b.describeSource(ctx, app, change)
	if err != nil {
		return err
	}
	defer b.reserve(s.ids())()
	return b.ensureSource(ctx, s)
}

func (b *Backend) describeSource(ctx context.Context, app *appv1.App, change backend.Change) (source, error) {
	var secret *corev1.Secret
	if ref := change.Catalog.Spec.SecretRef; ref != nil && ref.Name != "" {
		key := types.NamespacedName{Namespace: change.Catalog.Namespace, Name: ref.Name}
		secret = &corev1.Secret{}
		if err := b.client.Get(ctx, key, secret); err != nil {
			return source{}, wrap(err, "reading the Catalog's Secret %s", key)
		}
	}
	s := sourceFor(b.options.Namespace, app.Labels[appv1.ShardLabel], change, secret)
	if s.artifact != nil {
		if err := b.artifacts.Wait(ctx); err != nil {
			return source{}, err
		}
		if err := b.artifacts.Err(); err != nil {
			return source{}, fmt.Errorf("a catalog without an index needs Flux's ExternalArtifacts: %w", err)
		}
	}
	return s, nil
}

// cached reports whether all of a source is in the caches.
func (b *Backend) cached(s source) bool {
	if s.artifact != nil {
		artifact := b.artifacts.Get(s.id().key)
		return artifact != nil && artifact.Status.Artifact != nil
	}
	return b.charts.Get(s.id().key) != nil && b.repositories.Get(client.ObjectKeyFromObject(s.repository)) != nil
}

// ensureSource writes whatever of a source is missing or differs. An object that is being deleted is left to go:
// its event brings the attempt back here.
func (b *Backend) ensureSource(ctx context.Context, s source) error {
	if s.artifact != nil {
		return b.locked(s.id(), func() error { return b.ensureArtifact(ctx, s.artifact) })
	}
	repository := objectID{sourcev1.HelmRepositoryKind, client.ObjectKeyFromObject(s.repository)}
	if err := b.locked(repository, func() error { return b.ensureRepository(ctx, s) }); err != nil {
		return err
	}
	return b.locked(s.id(), func() error {
		if b.charts.Get(s.id().key) != nil {
			return nil
		}
		return b.getOrCreate(ctx, s.chart.DeepCopy())
	})
}

func (b *Backend) ensureRepository(ctx context.Context, s source) error {
	if s.credentials != nil {
		if err := b.writeSecret(ctx, s.credentials); err != nil {
			return err
		}
	}
	live := b.repositories.Get(client.ObjectKeyFromObject(s.repository))
	if live == nil {
		live = s.repository.DeepCopy()
		if err := b.getOrCreate(ctx, live); err != nil {
			return err
		}
	}
	return b.setCredentials(ctx, live, s.repository.Spec.SecretRef, s.repository.Spec.CertSecretRef)
}

// setCredentials changes the only part of a source that is not fixed by its name.
func (b *Backend) setCredentials(ctx context.Context, live *sourcev1.HelmRepository, login, ca *fluxmeta.LocalObjectReference) error {
	wanted := live.DeepCopy()
	wanted.Spec.SecretRef, wanted.Spec.CertSecretRef = login, ca
	if equality.Semantic.DeepEqual(wanted.Spec, live.Spec) {
		return nil
	}
	key := client.ObjectKeyFromObject(live)
	if err := b.client.Patch(ctx, wanted, client.MergeFrom(live)); err != nil {
		return wrap(err, "updating %s", key)
	}
	if hasOwnCredentials(live) && !hasOwnCredentials(wanted) {
		return b.deleteSecret(ctx, key)
	}
	return nil
}

func hasOwnCredentials(repository *sourcev1.HelmRepository) bool {
	return repository.Spec.SecretRef != nil && repository.Spec.SecretRef.Name == repository.Name
}

// ensureArtifact also writes the status: an ExternalArtifact has no controller but its maker.
func (b *Backend) ensureArtifact(ctx context.Context, wanted *sourcev1.ExternalArtifact) error {
	key := client.ObjectKeyFromObject(wanted)
	if cached := b.artifacts.Get(key); cached != nil && cached.Status.Artifact != nil {
		return nil
	}
	live := &sourcev1.ExternalArtifact{ObjectMeta: *wanted.ObjectMeta.DeepCopy()}
	if err := b.getOrCreate(ctx, live); err != nil || live.Status.Artifact != nil {
		return err
	}
	live.Status.Artifact = wanted.Status.Artifact.DeepCopy()
	live.Status.Artifact.LastUpdateTime = metav1.Now()
	meta.SetStatusCondition(&live.Status.Conditions, metav1.Condition{
		Type: fluxmeta.ReadyCondition, Status: metav1.ConditionTrue, ObservedGeneration: live.Generation,
		Reason: fluxmeta.SucceededReason, Message: "The chart is in its repository",
	})
	return wrap(b.client.Status().Update(ctx, live), "updating ExternalArtifact %s", key)
}

// getOrCreate leaves the live state in object. It reads first, since the cache lags behind the App that came first.
func (b *Backend) getOrCreate(ctx context.Context, object client.Object) error {
	key := client.ObjectKeyFromObject(object)
	err := b.client.Get(ctx, key, object)
	if apierrors.IsNotFound(err) {
		err = b.client.Create(ctx, object)
	}
	return wrap(err, "creating the Flux source %s", key)
}

func (b *Backend) locked(id objectID, do func() error) error {
	b.sourceLocks.LockKey(id.String())
	defer b.sourceLocks.UnlockKey(id.String()) //nolint:errcheck // A hashed KeyMutex never fails.
	return do()
}
