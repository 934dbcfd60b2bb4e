package scheduling

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// confirmOrdered adds what confirm must know where HelmReleases are members. They have watches of their own, as have
// their sources and namespaces, and a watch that shows none of the cluster's members can have no barrier.
func (c *Controller) confirmOrdered(ctx context.Context, group *errgroup.Group, p *pass, barriers map[watch]*appv1.App, earlier []*appv1.App) {
	trust := snapshot.TrustOf(c.Settings)
	matters := func(namespace string) bool {
		return namespace == p.Cluster.Namespace || p.Cluster.Name == placement.InCluster && trust.Trusts(namespace)
	}
	group.Go(func() error { return staleOrError(c.Ordered.KnowsNamespaces(ctx, matters)) })
	members := slices.Clone(earlier)
	for i, app := range p.objects {
		if p.result.Apps[i].Action == scheduler.Upgrade {
			members = append(members, app)
		}
	}
	for _, app := range slices.DeleteFunc(members, func(app *appv1.App) bool { return !ordered.Is(app) }) {
		group.Go(func() error { return staleOrError(c.Ordered.KnowsSource(ctx, app)) })
	}

	labelled := slices.DeleteFunc(c.Ordered.Namespaces(), func(namespace string) bool { return !matters(namespace) })
	for kind, list := range map[member.Kind]func(context.Context, string) ([]types.NamespacedName, error){
		member.App: c.liveApps, member.HelmRelease: c.Ordered.LiveKeys,
	} {
		namespaces := sets.New(labelled...)
		if kind == member.App && slices.ContainsFunc(p.objects, ordered.Is) {
			namespaces.Insert(p.Cluster.Namespace, trust.Namespace)
		}
		for namespace := range namespaces {
			if barriers[c.watchOf(kind, namespace)] == nil {
				group.Go(func() error {
					live, err := list(ctx, namespace)
					return staleOrError(c.state.knows(live), err)
				})
			}
		}
	}
}

func (c *Controller) liveApps(ctx context.Context, namespace string) (all []types.NamespacedName, _ error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(appv1.GroupVersion.WithKind("AppList"))
	if err := c.live.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: c.selector}); err != nil {
		return nil, fmt.Errorf("listing the Apps in %s: %w", namespace, err)
	}
	for i := range list.Items {
		all = append(all, keys.Of(&list.Items[i]))
	}
	return all, nil
}

func (s *state) knows(members []types.NamespacedName) bool {
	s.RLock()
	defer s.RUnlock()
	return !slices.ContainsFunc(members, func(key types.NamespacedName) bool { return s.fleet.Get(key) == nil })
}
