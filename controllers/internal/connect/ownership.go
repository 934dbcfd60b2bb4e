package connect

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/placement"
)

// ObserveUnlessHeld observes the release, and returns a Conflict if another App holds it.
func (c *Connector) ObserveUnlessHeld(ctx context.Context, release backend.Release) (backend.Observation, error) {
	seen, err := c.Backends[release.Backend].Observe(ctx, release)
	if seen = Brief(seen, c.AdoptOnly); err != nil || seen.Owner == (backend.Owner{}) || seen.Owner == release.Owner() {
		return seen, err
	}
	holder, err := c.holder(ctx, seen.Owner, release.Key)
	if err != nil || holder == "" {
		return seen, err
	}
	conflict := obstaclef(appv1.ReasonConflict, "the release %s belongs to App %s; delete one of the two Apps", release.Key, seen.Owner)
	conflict.Object = appv1.ObjectReference{Kind: "App", Namespace: seen.Owner.Namespace, Name: holder}
	return seen, conflict
}

// Brief returns the observation without what is too large to keep for each App.
func Brief(seen backend.Observation, keepValues bool) backend.Observation {
	if seen.Manifest, seen.Attempted = "", nil; seen.Running != nil && !keepValues {
		running := *seen.Running
		running.Values, seen.Running = nil, &running
	}
	return seen
}

// holder returns the name of the App that a release is marked with, if it exists and claims the release. It asks the
// API server, because that App may belong to another shard or be left out by --app-selector.
func (c *Connector) holder(ctx context.Context, owner backend.Owner, release types.NamespacedName) (string, error) {
	if owner.ID == "" || owner.Namespace == "" || len(content.IsPathSegmentName(owner.ID)) > 0 {
		return "", nil
	}
	if c.Namespaces != nil && !slices.Contains(c.Namespaces, owner.Namespace) {
		// It cannot be read, and may well be served by another installation.
		return owner.ID, nil
	}
	var apps appv1.AppList
	options := []client.ListOption{client.InNamespace(owner.Namespace)}
	// An ID that is no name is the digest of a long one.
	if len(validation.IsDNS1123Subdomain(owner.ID)) == 0 {
		options = append(options, client.MatchingFields{"metadata.name": owner.ID})
	}
	if err := c.Live.List(ctx, &apps, options...); err != nil {
		return "", fmt.Errorf("looking for App %s, which the release is marked with: %w", owner, err)
	}
	for i := range apps.Items {
		if app := &apps.Items[i]; backend.OwnerOf(client.ObjectKeyFromObject(app)) == owner && placement.Of(app, c.Trust).Release == release {
			return app.Name, nil
		}
	}
	return "", nil
}

// installedWith returns the backend that a release was installed with, for an App whose status does not say, as after
// a restore. --backend may have changed since. Following it would redeploy the release, or fight Flux over it.
func (c *Connector) installedWith(ctx context.Context, release backend.Release, seen backend.Observation) (appv1.Backend, error) {
	switch {
	case seen.Installation == appv1.InstallationAbsent:
		return release.Backend, nil
	case seen.Owner == release.Owner() && seen.Backend == appv1.BackendHelm:
		return appv1.BackendHelm, nil
	}
	return c.OwningBackend(ctx, release)
}

// OwningBackend returns another backend whose own objects hold the release for the App, or else the release's own.
func (c *Connector) OwningBackend(ctx context.Context, release backend.Release) (appv1.Backend, error) {
	for name, other := range c.Backends {
		if keeper, ok := other.(backend.Keeper); ok && name != release.Backend {
			if keeps, err := keeper.Keeps(ctx, release); keeps || err != nil {
				return name, err
			}
		}
	}
	return release.Backend, nil
}
