package deployer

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

// readApp returns the App as the API server has it now, or nil if the App with that UID is gone.
func (a *actor) readApp(ctx context.Context, uid types.UID) (*appv1.App, error) {
	app := &appv1.App{}
	err := a.live.Get(ctx, a.key, app)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the App: %w", err)
	}
	if err != nil || app.UID != uid {
		return nil, nil
	}
	return app, nil
}

// observeFree observes the release, and returns a Conflict if another App holds it.
func (d *Deployer) observeFree(ctx context.Context, through backend.Backend, release backend.Release) (backend.Observation, error) {
	seen, err := through.Observe(ctx, release)
	if err != nil || seen.Owner == (backend.Owner{}) || seen.Owner == release.Owner() {
		return seen, err
	}
	held, err := d.stillHolds(ctx, seen.Owner, release.Key)
	if err != nil || !held {
		return seen, err
	}
	conflict := obstaclef(appv1.ReasonConflict, "the release %s belongs to App %s; delete one of the two Apps", release.Key, seen.Owner)
	conflict.holder = seen.Owner
	return seen, conflict
}

// stillHolds reports whether the App that a release is marked with exists and claims it. It asks the API server,
// because that App may belong to another shard or be left out by --app-selector.
func (d *Deployer) stillHolds(ctx context.Context, owner backend.Owner, release types.NamespacedName) (bool, error) {
	if owner.ID == "" || owner.Namespace == "" || len(content.IsPathSegmentName(owner.ID)) > 0 {
		return false, nil
	}
	if d.Namespaces != nil && !slices.Contains(d.Namespaces, owner.Namespace) {
		// It cannot be read, and may well be served by another installation.
		return true, nil
	}
	var apps appv1.AppList
	options := []client.ListOption{client.InNamespace(owner.Namespace)}
	// An ID that is no name is the digest of a long one.
	if len(validation.IsDNS1123Subdomain(owner.ID)) == 0 {
		options = append(options, client.MatchingFields{"metadata.name": owner.ID})
	}
	if err := d.live.List(ctx, &apps, options...); err != nil {
		return false, fmt.Errorf("looking for App %s, which the release is marked with: %w", owner, err)
	}
	for i := range apps.Items {
		app := &apps.Items[i]
		if backend.OwnerOf(client.ObjectKeyFromObject(app)) == owner {
			return placement.Of(app, d.Trust).Release == release, nil
		}
	}
	return false, nil
}
