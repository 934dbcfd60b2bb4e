package controllers

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/deployer"
	"strata.dev/strata/controllers/internal/helmreleases"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/backend/flux"
	"strata.dev/strata/pkg/backend/helm"
)

func (p *process) newDeployer(ctx context.Context) (manager.Runnable, error) {
	builtIn, renderer := helm.New(), render.NewPool(render.Limits{Timeout: p.options.RenderTimeout, Memory: p.options.RenderMemory})
	throughFlux, err := flux.New(flux.Options{
		Config:          p.manager.GetConfig(),
		Namespace:       p.options.Namespace,
		Shard:           p.options.Shard,
		WatchNamespaces: p.options.namespaces(),
		HelmReleases:    p.helmReleases,
		Cache:           p.manager.GetCache(),
		Storage:         builtIn,
	})
	if err != nil {
		return nil, err
	}
	selector, err := labels.Parse(p.options.AppSelector)
	if err != nil {
		return nil, err
	}
	backends := map[appv1.Backend]backend.Backend{appv1.BackendHelm: builtIn, appv1.BackendFlux: throughFlux}
	var served *helmreleases.Store
	// Every shard reads the ordered HelmReleases of earlier layers, and the default one serves them.
	if p.ordered != nil {
		if backends[ordered.Backend] = (&helmreleases.Backend{Store: p.ordered, Storage: builtIn}); p.options.Shard == "" {
			served = p.ordered
		}
	}
	d, err := deployer.New(ctx, p.manager, deployer.Options{
		Settings: delivery.Settings{
			Trust: p.options.trust(), DefaultBackend: p.options.Backend, CatalogInterval: p.options.CatalogInterval, AdoptOnly: p.options.AdoptOnly,
			DriftInterval: cmp.Or(p.options.DriftInterval, DefaultOptions().DriftInterval),
		},
		Served:     p.served,
		Selector:   selector,
		Namespaces: p.options.namespaces(),
		Backends:   backends,
		Ordered:    served,
		Settle:     p.options.Settle,
		Renderer:   renderer,
		StateOf:    helm.StateOf,
		Workloads:  helm.Workloads,
		Inputs:     p.inputs,
		Clock:      clock.RealClock{},
		Event:      p.recorder(Deployer),
	})
	if err != nil {
		return nil, err
	}
	throughFlux.OnAvailability(d.RecheckObstacles)
	return manager.RunnableFunc(func(ctx context.Context) error {
		parts, ctx := errgroup.WithContext(ctx)
		parts.Go(func() error { return throughFlux.Start(ctx) })
		parts.Go(func() error { return renderer.Start(ctx) })
		parts.Go(func() error { return d.Start(ctx) })
		if p.options.Shard == "" {
			parts.Go(func() error { return p.keepGates(ctx) })
		}
		return parts.Wait()
	}), nil
}

// keepGates keeps the gates of ordered HelmReleases, or removes them if ordering has been turned off.
func (p *process) keepGates(ctx context.Context) error {
	if p.ordered != nil {
		return helmreleases.NewKeeper(p.ordered).Start(ctx)
	}
	uncached, err := kube.NewClient(p.manager.GetConfig(), client.Options{HTTPClient: p.manager.GetHTTPClient()})
	if err == nil {
		helmreleases.Disable(ctx, uncached, p.helmReleases, p.options.Namespace, p.options.namespaces())
	}
	return err
}
