package deployer

import (
	"context"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
)

// originOf returns the backend that a release was installed with, for an App whose status does not say, as after a
// restore. --backend may have changed since. Following it would redeploy the release, or fight Flux over it.
func (d *Deployer) originOf(ctx context.Context, release backend.Release, seen backend.Observation) (appv1.Backend, error) {
	switch {
	case seen.Installation == appv1.InstallationAbsent:
		return release.Backend, nil
	case seen.Owner == release.Owner() && seen.Backend == appv1.BackendHelm:
		return appv1.BackendHelm, nil
	}
	return d.keeperOf(ctx, release)
}

// keeperOf returns another backend whose own objects hold the release for the App, or else the release's own.
func (d *Deployer) keeperOf(ctx context.Context, release backend.Release) (appv1.Backend, error) {
	for name, other := range d.Backends {
		if keeper, ok := other.(backend.Keeper); ok && name != release.Backend {
			if keeps, err := keeper.Keeps(ctx, release); keeps || err != nil {
				return name, err
			}
		}
	}
	return release.Backend, nil
}
