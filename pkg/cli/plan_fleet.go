package cli

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/internal/plan"
)

// readFleet returns nil for a reader who may not see all that AppSets are expanded from, unless the files hold one.
// The live AppSets have written their Apps already.
func readFleet(ctx context.Context, env *environment, reader client.Reader, set *manifest.Set) (*plan.Fleet, error) {
	fleet, err := listFleet(ctx, env, reader, set)
	switch {
	case err == nil:
		return fleet, nil
	case len(set.AppSets) == 0 && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)):
		return nil, nil
	}
	return nil, fmt.Errorf("read what AppSets are expanded from: %w", err)
}

func listFleet(ctx context.Context, env *environment, reader client.Reader, set *manifest.Set) (*plan.Fleet, error) {
	var sets priorityv1.AppSetList
	if err := reader.List(ctx, &sets); err != nil || len(sets.Items)+len(set.AppSets) == 0 {
		return &plan.Fleet{}, err
	}
	config, err := env.restConfig()
	if err != nil {
		return nil, err
	}
	objects, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	fleet := &plan.Fleet{AppSets: sets.Items}
	for _, namespace := range liveNamespaces(env, set) {
		secrets, err := objects.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace).
			List(ctx, metav1.ListOptions{FieldSelector: kube.NotHelmRecords.String()})
		if err != nil {
			return nil, err
		}
		fleet.Secrets = append(fleet.Secrets, secrets.Items...)
		for _, resource := range appset.ClusterAPI {
			clusters, err := objects.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
			if err == nil {
				fleet.Clusters = append(fleet.Clusters, clusters.Items...)
				break
			} else if !apierrors.IsNotFound(err) {
				return nil, err
			}
		}
	}
	return fleet, nil
}
