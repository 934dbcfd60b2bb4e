// Package counterpart says which Apps of different clusters are the same App.
package counterpart

import (
	"strings"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/placement"
)

// Key is equal for the Apps that an upgrade is promoted between.
type Key struct{ Release, Chart string }

// Of returns the key of an App that has this placement.
func Of(app *appv1.App, where placement.Placement) Key {
	release, cluster := where.Release.Name, where.Cluster.Name
	// Bundles share the cluster that Strata runs in, so their releases keep their own cluster's name.
	if where.Local() {
		release = strings.TrimSuffix(strings.TrimPrefix(release, cluster+"-"), "-"+cluster)
	}
	return Key{release, app.Spec.Name}
}
