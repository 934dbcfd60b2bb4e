package harness

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/watches"
)

// changes counts the writes to each App and ClusterLayers of a cluster. A waiting scenario reads its object
// again only when the count has moved: with many waiting at once, plain polling takes much of the API server.
type changes struct {
	mu     sync.Mutex
	counts map[client.ObjectKey]int
}

func watchChanges(cluster *localcluster.Cluster) (_ *changes, stop func(), _ error) {
	metadataClient, err := metadata.NewForConfig(cluster.Config)
	if err != nil {
		return nil, nil, fmt.Errorf("making a metadata client: %w", err)
	}
	c := &changes{counts: map[client.ObjectKey]int{}}
	factory := metadatainformer.NewSharedInformerFactory(metadataClient, 0)
	for _, resource := range []schema.GroupVersionResource{
		appv1.GroupVersion.WithResource("apps"), priorityv1.GroupVersion.WithResource("clusterlayers"),
	} {
		_, err := factory.ForResource(resource).Informer().AddEventHandler(watches.Handler(c.note))
		if err != nil {
			return nil, nil, fmt.Errorf("watching %s: %w", resource.Resource, err)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return c, func() { cancel(); factory.Shutdown() }, nil
}

func (c *changes) note(before, after client.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[client.ObjectKeyFromObject(cmp.Or(after, before))]++
}

func (c *changes) count(key client.ObjectKey) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts[key]
}

// follow returns a function that keeps an App or a ClusterLayers up to date. Its first call always reads the
// API server, so it never shows a state from before the scenario's own last write.
func (s *Scenario) follow(object client.Object) func() error {
	key, seen := client.ObjectKeyFromObject(object), -1
	var err error
	return func() error {
		if count := s.changes.count(key); count != seen || client.IgnoreNotFound(err) != nil {
			seen, err = count, s.Client.Get(s.Context(), key, object)
		}
		return err
	}
}
