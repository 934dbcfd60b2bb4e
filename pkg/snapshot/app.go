package snapshot

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/revision"
	"strata.dev/strata/pkg/scheduler"
)

// app returns the scheduler's view of an App, and a digest of all that its users can change.
func (f *Fleet) app(e *entry, guest bool, layers policy.Layers, source inputs.Source) (scheduler.App, uint64) {
	app, s := e.app, &e.app.Status
	identity := newDigest().text(app.Namespace).text(app.Name).text(string(app.UID))
	recovered := s.Delivery.RecoveredAt
	if guest {
		recovered = nil
	}
	view := scheduler.App{
		Key:      e.key,
		Chart:    app.Spec.Name,
		Release:  e.where.Release.Name,
		Created:  app.CreationTimestamp.Time,
		Status:   s,
		Identity: identity.sum(),
		Stamp: identity.text(string(s.DeployedRevision)).
			time(s.Delivery.Fulfilled).time(s.Delivery.DeployedAt).time(recovered).sum(),
		Bundle:    placement.IsBundle(app),
		Parent:    scheduler.NoParent,
		Manual:    !app.Spec.AutoUpgrades(),
		NoWait:    !app.Spec.Waits(),
		Orphan:    app.Spec.DeletionPolicy == appv1.DeletionOrphan,
		Approved:  app.Approved(),
		Override:  app.Overridden(),
		Pause:     pause.Of(app.Annotations),
		Requires:  requirements(&app.Spec.Dependencies),
		Conflicts: parseAll(app.Spec.Dependencies.ConflictsWith),
		DependsOn: f.dependsOn(e),
		Rivals:    f.rivals(e),
	}
	view.ReleaseNamespace, view.Guest, view.ServiceAccount = e.where.Release.Namespace, guest, app.Spec.ServiceAccountName
	view.KubeConfigSecret, view.Shard = e.where.KubeConfigSecret, app.Labels[appv1.ShardLabel]
	if ordered.Is(app) {
		// HelmReleases come through a watch of their own, as another shard's Apps do.
		view.Shard, view.FluxDependsOn, view.ReadyInFlux = member.HelmReleasePrefix, ordered.DependsOn(app), ordered.ReadyInFlux(app)
	}
	view.Layer, view.Policy = layers.Place(policy.Subject{App: app, Release: view.Release})
	if app.DeletionTimestamp != nil {
		view.Deleting, view.Deleted, view.Released = true, app.DeletionTimestamp.Time, released(app)
	}

	current := f.inputsOf(app, source)
	view.Stale, view.OnFailure, view.Drift = isStale(app, current), app.Spec.OnFailure, app.Spec.Drift

	changes := identity.number(app.Generation).text(current).number(int64(view.Layer)).
		text(app.Annotations[appv1.ApprovedAnnotation]).text(app.Annotations[appv1.OverrideAnnotation]).text(view.Pause.Annotation).
		text(app.Annotations[appv1.DependsOnAnnotation])
	if asked := app.Annotations[appv1.RedeployAnnotation]; asked != "" {
		changes = changes.text(asked)
	}
	// A range moves when the repository does, with no change to any object.
	if chart := s.Resolution.Chart; chart != nil && !view.Stale && chart.Version != app.Spec.Version &&
		revision.CanonicalVersion(chart.Version) != revision.CanonicalVersion(app.Spec.Version) {
		changes = changes.text(chart.Version)
	}
	// If a cluster has been rebuilt, its Apps find out one by one, and in no order.
	if readiness.Vanished(s) {
		changes = changes.text("vanished")
	}
	return view, changes.sum()
}

// inputsOf returns the digest of the App's inputs. Without a source, that is the one in its status.
func (f *Fleet) inputsOf(app *appv1.App, source inputs.Source) string {
	if source == nil {
		return app.Status.Resolution.Inputs
	}
	return inputs.Of(app, f.trust, source).Digest
}

func isStale(app *appv1.App, inputs string) bool {
	s := &app.Status
	return s.ObservedGeneration != app.Generation || s.Resolution.Inputs != inputs || s.DesiredRevision == "" && s.Resolution.Problem == nil ||
		s.Resolution.Redeploy != app.RedeployRequest()
}

func released(app *appv1.App) bool {
	return app.DeletionTimestamp != nil && !slices.Contains(app.Finalizers, appv1.Finalizer)
}

func requirements(deps *appv1.Dependencies) (needs [][]scheduler.Dependency) {
	for i := range deps.RequiresDeployed {
		needs = append(needs, parseAll(deps.RequiresDeployed[i:i+1]))
	}
	for _, alternatives := range deps.RequiresOneOf {
		needs = append(needs, parseAll(alternatives))
	}
	return needs
}

func parseAll(entries []appv1.Dependency) (deps []scheduler.Dependency) {
	for _, entry := range entries {
		deps = append(deps, scheduler.ParseDependency(entry))
	}
	return deps
}

// DependsOn returns the names in the App's depends-on annotation, less blanks and its own.
func DependsOn(app *appv1.App) (names []string) {
	for name := range strings.SplitSeq(app.Annotations[appv1.DependsOnAnnotation], ",") {
		if name = strings.TrimSpace(name); name != "" && name != app.Name && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (f *Fleet) dependsOn(e *entry) (deps []scheduler.DependsOn) {
	for _, name := range DependsOn(e.app) {
		key := types.NamespacedName{Namespace: e.key.Namespace, Name: name}
		// A HelmRelease that is a member of the cluster counts as one, by its layer.
		other, member := f.apps[key], f.apps[ordered.Key(key)]
		deps = append(deps, scheduler.DependsOn{
			Name:        name,
			HelmRelease: e.app.Annotations[appv1.DependsOnHelmReleaseAnnotation] != "" && (member == nil || member.where.Cluster != e.where.Cluster),
			Elsewhere:   other != nil && other.where.Cluster != e.where.Cluster,
		})
	}
	return deps
}

func (f *Fleet) rivals(e *entry) (rivals []scheduler.Claimant) {
	for _, other := range f.claims[e.claim] {
		// Any tenant can name any release. Its claim counts against others only once it has shown that it may
		// read that release; else it could put them in Conflict, or keep their release from being uninstalled.
		// A HelmRelease's status shows nothing, since its owner can write it.
		credible := other.key.Namespace == e.key.Namespace || f.trust.Trusts(other.key.Namespace) ||
			other.app.Status.Delivery.Installation != "" && !ordered.Is(other.app)
		if other != e && credible && !released(other.app) {
			rivals = append(rivals, scheduler.Claimant{
				Key:      other.key,
				Created:  other.app.CreationTimestamp.Time,
				Deleting: other.app.DeletionTimestamp != nil,
				Status:   &other.app.Status,
			})
		}
	}
	return rivals
}
