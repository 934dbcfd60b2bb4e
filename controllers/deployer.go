package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/deployer"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/backend/helm"
)

func (p *process) newDeployer(ctx context.Context) (manager.Runnable, error) {
	return deployer.New(ctx, p.manager, deployer.Options{
		Trust:           p.options.trust(),
		Served:          p.served,
		Namespaces:      p.options.namespaces(),
		CatalogInterval: p.options.CatalogInterval,
		AdoptOnly:       p.options.AdoptOnly,
		Backends:        map[appv1.Backend]backend.Backend{appv1.BackendHelm: helm.New()},
		DefaultBackend:  p.options.Backend,
		Inputs:          p.inputs,
		Recorder:        p.recorder(Deployer),
	})
}
