package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// This file holds the simulation's checks of stages, windows and rollbacks.

// movesOn reports whether the App asks for an upgrade that is no return to what it last had, or last had in good health.
func (s *simulation) movesOn(app *appv1.App) bool {
	running, good := s.releases[claimOf(app)].revision, app.Status.LastGood
	return running != "" && running != s.desired(app) && (good == nil || good.Revision != s.desired(app))
}

func closed(windows map[string]priorityv1.ChangeWindow, layer string, app *appv1.App, now time.Time) bool {
	w, exists := windows["even"]
	return exists && now.Minute()%2 == 1 && slices.Contains([]string{"*", clusterOf(app)}, w.Spec.Clusters[0]) && slices.Contains([]string{"*", layer}, w.Spec.Layers[0])
}

func versionOf(r appv1.Revision) string {
	version, _, _ := strings.Cut(string(r), "+")
	return version
}

// checkPromotion runs before a change is admitted without an override.
func (s *simulation) checkPromotion(app *appv1.App) {
	if !s.movesOn(app) || s.tampered[app.Name] {
		return
	}
	allowed, own := s.allowed[app.UID], s.rules[s.layerOf(app)]
	allowed.timed = true
	s.require(!closed(s.windows, s.layerOf(app), app, s.now), app.Name+" is admitted in a closed window")
	for _, other := range s.apps {
		if !own.staged || other.Spec.Name != app.Spec.Name || clusterOf(other) >= clusterOf(app) {
			continue
		}
		// What Strata cannot know yet is for checkStartOfUpgrade.
		if allowed.after = append(allowed.after, other); s.tampered[other.Name] {
			continue
		}
		r := s.releases[claimOf(other)]
		s.require(alive(other) && !s.isPaused(other) && s.running(other) && r.revision == s.desired(other), fmt.Sprintf("%s is promoted while %s is not at rest", app.Name, other.Name))
		s.require(versionOf(r.revision) >= app.Spec.Version, fmt.Sprintf("%s gets a version that %s has not run", app.Name, other.Name))
		s.require(s.now.Sub(r.since) >= own.soak, fmt.Sprintf("%s is promoted within the soak of %s", app.Name, other.Name))
	}
	s.allowed[app.UID] = allowed
}

// checkStartOfUpgrade reads the clock and the earlier stages at the moment when a change begins.
func (s *simulation) checkStartOfUpgrade(app *appv1.App, allowed permission) {
	// A policy may have moved the App out of the window, or into it.
	if layer := s.layerOf(app); allowed.timed && app.Overridden() != allowed.revision && layer == app.Status.Layer && !s.tampered[app.Name] {
		s.require(!closed(s.windows, layer, app, s.now) || s.enforced["even"].Generation != s.windows["even"].Generation, app.Name+" starts in a closed window")
	}
	for _, was := range allowed.after {
		if other := s.apps[was.Name]; other != nil && other.UID == was.UID {
			r := s.releases[claimOf(other)]
			s.require(r.unhealthy == "" && !r.broken, fmt.Sprintf("%s starts although %s is down", app.Name, other.Name))
			s.require(versionOf(r.revision) >= versionOf(allowed.revision), fmt.Sprintf("%s starts although %s has gone back", app.Name, other.Name))
		}
	}
}

func (s *simulation) checkRollback(app *appv1.App) {
	s.require(alive(app) && s.rules[s.layerOf(app)].rollback, app.Name+" is rolled back unasked")
	s.require(app.Status.Delivery.Failure+app.Status.Delivery.Unhealthy != "", app.Name+" is rolled back for no cause")
	s.givenUp[app.Name], s.unlimited[app.Name] = app.Status.AdmittedRevision, true
}
