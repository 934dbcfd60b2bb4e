package live

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
)

// Outdated returns the Apps whose values or Catalog have been edited since they were resolved, which shows
// nowhere on the App. It reads only the metadata of ConfigMaps and Secrets, and counts an App as current if the
// reader may not do that.
func (f *Feed) Outdated(ctx context.Context, apps []*appv1.App, trust placement.Trust) (map[types.NamespacedName]bool, error) {
	reader, err := kube.NewClient(f.config, client.Options{HTTPClient: f.httpClient})
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", f.config.Host, err)
	}
	source, outdated := kube.NewInputs(ctx, reader, nil), map[types.NamespacedName]bool{}
	for _, app := range apps {
		chart := app.Status.Resolution.Chart
		// A HelmRelease has no input that the model lacks, but its kubeconfig.
		if chart == nil || ordered.Is(app) || app.Status.ObservedGeneration != app.Generation {
			continue
		}
		source.Err = nil
		switch digest := inputs.Of(app, trust, oneCatalog{source, chart.Catalog}).Digest; {
		case apierrors.IsForbidden(source.Err):
		case source.Err != nil:
			return nil, source.Err
		case digest != app.Status.Resolution.Inputs:
			outdated[client.ObjectKeyFromObject(app)] = true
		}
	}
	return outdated, nil
}

// oneCatalog shows only the Catalog that the controller found. Others may lie where it does not look, or the reader may not.
type oneCatalog struct {
	inputs.Source
	found appv1.Reference
}

func (s oneCatalog) Catalog(key types.NamespacedName) *appv1.Catalog {
	if key.Namespace != s.found.Namespace || key.Name != s.found.Name {
		return nil
	}
	return s.Source.Catalog(key)
}
