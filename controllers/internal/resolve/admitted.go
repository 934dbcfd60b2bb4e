package resolve

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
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

// Values returns the values of the admitted revision, and the name of their snapshot if they have one.
func (r *Resolver) Values(ctx context.Context, app *appv1.App, admitted appv1.Revision, release types.NamespacedName) (*values.Merged, string, error) {
	pin := app.Status.Admission.Chart
	if bare, err := revisionOf(pin, release, nil); err != nil || bare == admitted {
		return &values.Merged{Values: map[string]any{}}, "", err
	}
	key := snapshotKey(app, admitted)
	secret, _, err := r.readSnapshot(ctx, key)
	if apierrors.IsNotFound(err) {
		return nil, "", fmt.Errorf("%w: Secret %s, which held its values, is gone", ErrResolveAgain, key)
	} else if err != nil {
		return nil, "", fmt.Errorf("reading Secret %s: %w", key, err)
	}
	if merged, err := values.Restore(secret.Data[backend.SnapshotKey], secret.Annotations[marksAnnotation]); err == nil {
		if revision, err := revisionOf(pin, release, merged.Values); err == nil && revision == admitted {
			return merged, key.Name, nil
		}
	}
	// Someone has put other values in its place, which would go out past the gate.
	if secret.Type == snapshotType {
		if err := r.Writer.Delete(ctx, secret, client.Preconditions{UID: &secret.UID}); client.IgnoreNotFound(err) != nil {
			return nil, "", fmt.Errorf("deleting Secret %s, which was altered: %w", key, err)
		}
	}
	return nil, "", fmt.Errorf("%w: Secret %s held other values than the admitted ones", ErrResolveAgain, key)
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
	var redactors []*values.Redactor
	s := &app.Status
	for _, revision := range slices.Compact([]appv1.Revision{s.DeployedRevision, s.AdmittedRevision, s.DesiredRevision}) {
		if revision == "" {
			continue
		}
		secret, free, err := r.readSnapshot(ctx, snapshotKey(app, revision))
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if marks := secret.Annotations[marksAnnotation]; marks != "" {
			if merged, err := values.Restore(secret.Data[backend.SnapshotKey], marks); err == nil {
				redactors = append(redactors, merged.Redactor)
			}
		}
		free()
	}
	return func(text string) string {
		for _, redactor := range redactors {
			text = redactor.Redact(text)
		}
		return text
	}, nil
}
