package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/pkg/backend"
)

func (a *attempt) uninstall(ctx context.Context) error {
	mayHaveRelease := delivery.MayHaveRelease(&a.app.Status)
	err := a.connect(ctx)
	if err == nil {
		if err := a.begin(ctx); err != nil {
			return err
		}
		// The status can be lost or forged. Only the mark on the release says whose it is.
		a.outcome.Release, err = a.backend.Observe(ctx, a.release)
	}
	switch {
	case err != nil && (mayHaveRelease || ctx.Err() != nil):
		return err
	case err != nil:
		// The App never reached its cluster, and must not hang on it now.
		return errDeclined
	case a.outcome.Release.Owner != a.release.Owner():
		return cmp.Or(a.backend.Abandon(ctx, a.release), errDeclined)
	}
	if cause, err := a.Terminating(ctx, a.app); err != nil || cause != "" {
		return cmp.Or(err, errCancelled)
	}
	return a.backend.Uninstall(ctx, a.release)
}

// abandon is a way out of a deletion that hangs, so nothing about the target cluster can make it fail.
func (a *attempt) abandon(ctx context.Context) error {
	// Without a connection the release has no Target, which the backend allows for.
	_ = a.connect(ctx)
	if err := a.begin(ctx); err != nil {
		return err
	}
	err := a.backend.Abandon(ctx, a.release)
	if err != nil && a.release.Target != nil && ctx.Err() == nil {
		a.release.Target = nil
		err = a.backend.Abandon(ctx, a.release)
	}
	if errors.Is(err, backend.ErrUnavailable) {
		return nil
	}
	return err
}

// Terminating says so if the App is being deleted only because its namespace or its CRD is. That is nobody's
// request to uninstall. It asks the API server, since a cache may show the App's deletion before its cause.
func (r *Runner) Terminating(ctx context.Context, app *appv1.App) (string, error) {
	for _, parent := range []struct {
		kind       schema.GroupVersionKind
		name, what string
	}{
		{corev1.SchemeGroupVersion.WithKind("Namespace"), app.Namespace, "the App's namespace"},
		{apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), "apps." + appv1.GroupVersion.Group, "the App CRD"},
	} {
		object := &metav1.PartialObjectMetadata{}
		object.SetGroupVersionKind(parent.kind)
		err := r.Live.Get(ctx, types.NamespacedName{Name: parent.name}, object)
		if apierrors.IsNotFound(err) || err == nil && object.DeletionTimestamp != nil {
			return parent.what + " is being deleted", nil
		}
		if err != nil {
			return "", fmt.Errorf("asking whether %s is being deleted: %w", parent.what, err)
		}
	}
	return "", nil
}
