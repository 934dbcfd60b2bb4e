package helmreleases

import (
	"cmp"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/backend"
)

// unknown is the revision of a release that is not known to be any of its HelmRelease's.
const unknown appv1.Revision = "unknown"

// unread returns what Flux's history says that Helm's storage holds.
func unread(r ordered.Release, why string) backend.Observation {
	newest := r.Newest()
	seen := backend.Observation{Installation: appv1.InstallationIncomplete, Status: appv1.ReleaseState(newest.Status), WrittenAt: newest.LastDeployed.Time, Unread: why}
	switch newest.Status {
	case "", "uninstalled":
		seen.Installation = appv1.InstallationAbsent
		return seen
	case string(appv1.ReleaseDeployed):
		seen.Installation = appv1.InstallationComplete
	}
	// The history has the newest first.
	if i := slices.IndexFunc(r.Status.History, func(e *helmv2.Snapshot) bool {
		return e != nil && (e.Status == string(appv1.ReleaseDeployed) || e.Status == "superseded")
	}); i >= 0 {
		e := r.Status.History[i]
		seen.Running = &backend.Running{Chart: e.ChartName, Version: e.ChartVersion, AppVersion: e.AppVersion, Number: e.Version}
	}
	return seen
}

// observation says which of the HelmRelease's revisions the stored release is. Helm's record cannot tell, since it
// holds values from objects that are no part of the revision.
func observation(r ordered.Release, stored backend.Observation, release backend.Release) backend.Observation {
	if stored.Owner, stored.Backend = (backend.Owner{}), ordered.Backend; stored.Installation != appv1.InstallationAbsent {
		stored.Owner = release.Owner()
	}
	if stored.Running == nil {
		return stored
	}
	running, delivered, known := *stored.Running, r.Delivered(), release.App.Status.DeployedRevision
	stored.Running, running.Revision = &running, cmp.Or(delivered, known, unknown)
	// Flux puts a digest in place of the build.
	if r.Status.LastAttemptedRevisionDigest != "" {
		running.Version, _, _ = strings.Cut(running.Version, "+")
	}
	switch _, opened := r.Opened(); {
	case stored.Installation != appv1.InstallationComplete:
	// Someone else has upgraded it or rolled it back, or Flux has yet to record it.
	case running.Number != r.Newest().Version:
		running.Revision = unknown
	// Flux is still after a revision that has left no record, or whose record it has rolled back.
	case r.Failed(), delivered == "" && opened != "" && opened != running.Revision && running.Revision != unknown:
		stored.Installation = appv1.InstallationIncomplete
	}
	return stored
}
