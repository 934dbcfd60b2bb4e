package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/times"
)

const (
	crdPatience = 20 * time.Second
	crdInterval = 500 * time.Millisecond
)

// awaitCRDs gives CRDs that were applied together with the controller the time to be served.
// It returns nil if ctx is cancelled.
func awaitCRDs(ctx context.Context, restConfig *rest.Config) error {
	client, err := discovery.NewDiscoveryClientForConfig(restConfig)
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", restConfig.Host, err)
	}
	deadline := time.Now().Add(crdPatience)
	for first := true; ; first = false {
		missing, err := missingCRDs(ctx, client.RESTClient())
		switch {
		case ctx.Err() != nil:
			return nil // Being asked to stop is no failure.
		case err != nil:
			return fmt.Errorf("connecting to %s: %w", restConfig.Host, err)
		case len(missing) == 0:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%s does not serve %s: install Strata's CRDs", restConfig.Host, strings.Join(missing, ", "))
		case first:
			logr.FromContextOrDiscard(ctx).Info("Waiting for Strata's CRDs", "missing", missing)
		}
		times.Sleep(ctx, crdInterval)
	}
}

func missingCRDs(ctx context.Context, client rest.Interface) ([]string, error) {
	var missing []string
	for version, resources := range map[schema.GroupVersion][]string{
		appv1.GroupVersion:      {"apps", "catalogs"},
		priorityv1.GroupVersion: {"apppriorities", "appsets", "changewindows", "clusterlayers"},
	} {
		var served metav1.APIResourceList
		err := client.Get().AbsPath("/apis", version.Group, version.Version).Do(ctx).Into(&served)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		for _, name := range resources {
			if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == name }) {
				missing = append(missing, name+"."+version.Group)
			}
		}
	}
	slices.Sort(missing)
	return missing, nil
}
