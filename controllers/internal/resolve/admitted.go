package resolve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/frozen"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/patches"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/revision"
	"strata.dev/strata/pkg/values"
)

// ErrResolveAgain marks the failure of a delivery that a new resolution may fix.
var ErrResolveAgain = errors.New("the admitted revision cannot be put together")

// Chart returns a change that holds the App's admitted chart, whatever its spec says now.
func (r *Resolver) Chart(ctx context.Context, app *appv1.App, admitted appv1.Revision, retry bool) (backend.Change, error) {
	change, pin := backend.Change{Revision: admitted}, app.Status.Admission.Chart
	if pin == nil {
		return change, fmt.Errorf("the admission of revision %s names no chart", change.Revision)
	}
	// The App's present Catalog stands in where the revision is the same: it may have been changed to fix the delivery.
	if desired := app.Status.Resolution.Chart; desired != nil && app.Status.DesiredRevision == change.Revision {
		pin = desired
	}
	source, err := r.sourceOf(ctx, app, types.NamespacedName{Namespace: pin.Catalog.Namespace, Name: pin.Catalog.Name})
	if err != nil {
		return change, err
	}
	fetch := r.Charts.Get
	if retry {
		fetch = r.Charts.Refresh
	}
	change.Catalog = source.Catalog
	if change.Chart, change.Repository, err = fetch(ctx, source, entryOf(pin), pin.Version); err != nil {
		return change, err
	}
	if change.Chart.Name != pin.Name || revision.CanonicalVersion(change.Chart.Version) != revision.CanonicalVersion(pin.Version) {
		return change, fmt.Errorf("%w: Catalog %s now serves the chart %s %s in its place", ErrResolveAgain, pin.Catalog.Name, change.Chart.Name, change.Chart.Version)
	}
	return change, r.checkChart(app, change.Chart)
}

func (r *Resolver) sourceOf(ctx context.Context, app *appv1.App, key types.NamespacedName) (catalog.Source, error) {
	var source catalog.Source
	// The key comes from the status, which a tenant may be able to write.
	if inputs.MayUseCatalog(app, key.Namespace, r.Trust) {
		source.Catalog = r.Inputs.Catalog(key)
	}
	if source.Catalog == nil {
		return source, newProblem(appv1.ReasonInvalid, appv1.ReleaseResourceNotFound, fmt.Sprintf("Catalog %s was not found", key), appv1.ObjectReference{})
	}
	if credentials, ok := inputs.Credentials(source.Catalog); ok {
		var secret corev1.Secret
		if err := r.Live.Get(ctx, credentials.Object(), &secret); err != nil {
			return source, fmt.Errorf("reading %s: %w", credentials, err)
		}
		source.Secret = secret.Data
	}
	return source, nil
}

// Frozen is what a revision's snapshot holds.
type Frozen struct {
	*values.Merged
	Patches []appv1.Patch
	// Snapshot is its name. It is empty if the revision needs none.
	Snapshot string
}

// Values returns the values and the patches of the admitted revision.
func (r *Resolver) Values(ctx context.Context, app *appv1.App, admitted appv1.Revision, release types.NamespacedName) (Frozen, error) {
	pin := app.Status.Admission.Chart
	if bare, err := revisionOf(pin, release, nil, ""); err != nil || bare == admitted {
		return Frozen{Merged: &values.Merged{Values: map[string]any{}}}, err
	}
	key := frozen.Key(app, admitted)
	secret, _, err := r.readSnapshot(ctx, key)
	if apierrors.IsNotFound(err) {
		return Frozen{}, fmt.Errorf("%w: Secret %s, which held its values, is gone", ErrResolveAgain, key)
	} else if err != nil {
		return Frozen{}, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	held := Frozen{Snapshot: key.Name}
	// Patches that cannot be read are none, and then the revision differs.
	_ = json.Unmarshal(secret.Data[patchesKey], &held.Patches)
	digest, digestErr := patches.Digest(held.Patches)
	if held.Merged, err = frozen.Values(secret); err == nil && digestErr == nil {
		if revision, err := revisionOf(pin, release, held.Values, digest); err == nil && revision == admitted {
			return held, nil
		}
	}
	// Someone has put other values in its place, which would go out past the gate.
	if secret.Type == snapshotType {
		if err := r.Writer.Delete(ctx, secret, client.Preconditions{UID: &secret.UID}); client.IgnoreNotFound(err) != nil {
			return Frozen{}, fmt.Errorf("deleting Secret %s, which was altered: %w", key, err)
		}
	}
	return Frozen{}, fmt.Errorf("%w: Secret %s held other values than the admitted ones", ErrResolveAgain, key)
}

// Redact hides the secret values of the App's revisions in a message about its release.
func (r *Resolver) Redact(ctx context.Context, app *appv1.App, message string) string {
	if message == "" {
		return ""
	}
	redact, err := r.Redactor(ctx, app)
	if err != nil {
		return "the details are withheld, because they could not be checked for secret values"
	}
	return redact(message)
}

// Redactor is Redact for several texts, which reads the values once.
func (r *Resolver) Redactor(ctx context.Context, app *appv1.App) (func(string) string, error) {
	ctx, done := r.Reads.With(ctx, r.Turn(app))
	defer done()
	read := r.snapshotRedactors
	if ordered.Is(app) {
		read = r.valuesFromRedactors
	}
	redactors, err := read(ctx, app)
	if err != nil {
		return nil, err
	}
	return func(text string) string {
		for _, redactor := range redactors {
			text = redactor.Redact(text)
		}
		return text
	}, nil
}

func (r *Resolver) snapshotRedactors(ctx context.Context, app *appv1.App) (redactors []*values.Redactor, _ error) {
	s := &app.Status
	for _, revision := range slices.Compact([]appv1.Revision{s.DeployedRevision, s.AdmittedRevision, s.DesiredRevision}) {
		if revision == "" {
			continue
		}
		secret, free, err := r.readSnapshot(ctx, frozen.Key(app, revision))
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if secret.Annotations[frozen.MarksAnnotation] != "" {
			if merged, err := frozen.Values(secret); err == nil {
				redactors = append(redactors, merged.Redactor)
			}
		}
		free()
	}
	return redactors, nil
}
