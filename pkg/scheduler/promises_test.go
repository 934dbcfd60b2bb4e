package scheduler_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/pkg/scheduler"
)

// This file holds the simulation's checks of order and limits.

func clusterOf(app *appv1.App) string { return app.Labels[appv1.ClusterLabel] }

func (s *simulation) layerOf(app *appv1.App) string {
	if s.promoted != "" && strings.HasSuffix(app.Name, "-"+s.promoted) {
		return core
	}
	return app.Spec.Catalog
}

func (s *simulation) members(cluster, layer string) (members []*appv1.App) {
	for _, name := range s.names() {
		if app := s.apps[name]; alive(app) && clusterOf(app) == cluster && s.layerOf(app) == layer {
			members = append(members, app)
		}
	}
	return members
}

func (s *simulation) isPaused(app *appv1.App) bool {
	return app.Annotations[appv1.PausedAnnotation] == "true" || s.paused[clusterOf(app)] || s.rules[s.layerOf(app)].paused
}

func (s *simulation) unapproved(app *appv1.App) bool {
	return !app.Spec.AutoUpgrades() && s.movesOn(app) && app.Approved() != s.desired(app)
}

func (s *simulation) running(app *appv1.App) bool {
	r := s.releases[claimOf(app)]
	return r.revision != "" && !r.broken && !app.Status.InFlight() && app.Status.Delivery.Unhealthy == ""
}

// counts reports whether the App is Deployed or may stand in, for a change of a later layer that those rules apply to.
func (s *simulation) counts(app *appv1.App, later rules) bool {
	own := s.rules[s.layerOf(app)]
	return s.running(app) && (s.releases[claimOf(app)].revision == s.desired(app) || s.givenUp[app.Name] == "" &&
		(s.isPaused(app) || s.unapproved(app) || closed(s.windows, s.layerOf(app), app, s.now) || later.clusters == 0 && own.clusters > 0 || !later.staged && own.staged))
}

func (s *simulation) noteProgress() {
	for name, app := range s.apps {
		s.ran[name+" "+string(s.releases[claimOf(app)].revision)] = true
		if app.Status.RolledBack == nil && s.tampered[name] || s.running(app) && s.releases[claimOf(app)].revision == s.desired(app) {
			delete(s.givenUp, name)
		}
	}
	for _, cluster := range simulatedClusters {
		for _, layer := range simulatedLayers {
			members := s.members(cluster, layer)
			if len(members) > 0 && !slices.ContainsFunc(members, func(app *appv1.App) bool { return !s.counts(app, rules{}) }) {
				s.completed[string(s.clusterID(members[0]))+"/"+layer] = true
			}
		}
	}
}

func (s *simulation) checkAction(name string, d scheduler.Decision) {
	s.noteProgress()
	app := s.apps[name]
	if d.Action.Changes() {
		s.require(!s.isPaused(app), name+" is changed while paused")
	}
	override := app.Overridden() == s.desired(app)
	if d.Action != scheduler.Resume {
		s.allowed[app.UID] = permission{action: d.Action, revision: s.desired(app), cluster: app.Status.Delivery.ClusterID}
	}
	switch d.Action {
	case scheduler.NoAction, scheduler.Adopt:
	case scheduler.Uninstall, scheduler.HandOver:
		s.checkRemoval(app, d.Action)
	case scheduler.Rollback:
		s.checkRollback(app)
	case scheduler.Install, scheduler.Upgrade, scheduler.Resume:
		s.require(alive(app) && app.Status.DesiredRevision == s.desired(app), name+" gets what nobody asks for")
		if d.Action != scheduler.Resume {
			s.checkAsked(app)
		}
		if d.Action != scheduler.Resume && !override {
			s.checkNotEarly(app)
			s.checkPromotion(app)
		}
		// An install takes no turn, even if someone puts a release in its place while it is under way.
		installs := s.releases[claimOf(app)].revision == "" || d.Action == scheduler.Install && s.tampered[name]
		if s.unlimited[name] = override || installs; !s.unlimited[name] {
			s.checkLimits(app)
		}
	}
}

// checkWrite runs before an operation changes a release.
func (s *simulation) checkWrite(app *appv1.App, task delivery.Task) {
	allowed := s.allowed[app.UID]
	if task.Action != delivery.Abandon {
		s.require(app.Annotations[appv1.PausedAnnotation] != "true" && !app.Status.Admission.Suspended, app.Name+" is written while paused")
	}
	switch task.Action {
	case delivery.Install, delivery.Upgrade:
		admitted := (allowed.action == scheduler.Install || allowed.action == scheduler.Upgrade) && allowed.revision == task.Revision ||
			allowed.action == scheduler.Rollback && s.ran[app.Name+" "+string(task.Revision)] && task.Revision != s.givenUp[app.Name]
		s.require(admitted, fmt.Sprintf("%s gets revision %s, which is not admitted", app.Name, task.Revision))
		s.require(alive(app), app.Name+" is delivered although it is deleted")
		s.require(!s.running(app), app.Name+" is delivered twice")
		if s.releases[claimOf(app)].begins(app) {
			s.checkStart(app, allowed)
		}
	case delivery.Uninstall:
		s.require(allowed.action == scheduler.Uninstall, app.Name+" is uninstalled before its turn")
	case delivery.None, delivery.Adopt, delivery.Abandon:
	}
}

// checkStart reads the target at the moment when a change begins.
func (s *simulation) checkStart(app *appv1.App, allowed permission) {
	s.require(allowed.cluster == s.clusterID(app), app.Name+" starts on another cluster than it was admitted for")
	s.checkStartOfUpgrade(app, allowed)
	for _, was := range allowed.behind {
		// A policy may have moved it since.
		if member := s.apps[was.Name]; member != nil && member.UID == was.UID && alive(member) && s.layerOf(member) == was.Status.Layer {
			r := s.releases[claimOf(member)]
			s.require(r.revision != "", fmt.Sprintf("%s starts although the release of %s is gone", app.Name, member.Name))
			s.require(r.unhealthy == "", fmt.Sprintf("%s starts although %s is down", app.Name, member.Name))
			s.require(member.Status.InFlight() || r.revision == member.Status.DeployedRevision, fmt.Sprintf("%s starts although %s was rolled back", app.Name, member.Name))
		}
	}
}

func (s *simulation) checkAsked(app *appv1.App) {
	givenUp, again := s.givenUp[app.Name], app.RedeployRequest() != cmp.Or(s.releases[claimOf(app)].redeploy, app.Status.Delivery.Redeployed)
	if delete(s.givenUp, app.Name); s.tampered[app.Name] {
		return
	}
	s.require(again || givenUp != s.desired(app), app.Name+" is tried again unasked")
	s.require(again || !s.running(app) || s.releases[claimOf(app)].revision != s.desired(app), app.Name+" is redeployed unasked")
	s.require(!s.unapproved(app), app.Name+" is upgraded without approval")
}

func (s *simulation) checkNotEarly(app *appv1.App) {
	cluster, own := clusterOf(app), s.layerOf(app)
	later := s.rules[own]
	later.staged = later.staged && s.movesOn(app)
	for _, layer := range simulatedLayers[:slices.Index(simulatedLayers, own)] {
		r := s.rules[layer]
		if r.bootstrap && s.completed[string(app.Status.Delivery.ClusterID)+"/"+layer] || r.maxWait > 0 && s.now.Sub(s.firstSeen[cluster]) >= r.maxWait {
			continue
		}
		for _, member := range s.members(cluster, layer) {
			allowed := s.allowed[app.UID]
			allowed.behind = append(allowed.behind, member)
			// What Strata cannot know yet is for checkStart.
			if s.allowed[app.UID] = allowed; s.tampered[member.Name] {
				continue
			}
			s.require(s.counts(member, later), fmt.Sprintf("%s starts before %s is Deployed", app.Name, member.Name))
			s.require(s.now.Sub(s.releases[claimOf(member)].since) >= r.delay, fmt.Sprintf("%s starts within the delay of %s", app.Name, member.Name))
		}
	}
}

// checkLimits runs before an upgrade is admitted. A limit that was lowered, or a layer that Apps were moved into,
// may be exceeded already; no admission may add to that.
func (s *simulation) checkLimits(app *appv1.App) {
	layer := s.layerOf(app)
	r := s.rules[layer]
	upgrading := func(cluster string, counted func(*appv1.App) bool) (n int) {
		for _, member := range s.members(cluster, layer) {
			if member.Status.InFlight() && s.releases[claimOf(member)].revision != "" && counted(member) {
				n++
			}
		}
		return n
	}
	if r.batch > 0 && !app.Status.InFlight() {
		s.require(upgrading(clusterOf(app), func(member *appv1.App) bool { return !s.unlimited[member.Name] }) < r.batch, app.Name+" exceeds the batch size")
	}
	// maxWait takes a turn away from a cluster that goes on upgrading.
	if r.clusters == 0 || r.maxWait > 0 {
		return
	}
	limited := func(member *appv1.App) bool {
		return !s.unlimited[member.Name] && !s.isPaused(member) && !member.Status.Admission.Suspended &&
			member.Overridden() != member.Status.AdmittedRevision
	}
	for _, other := range s.apps {
		// A cluster lends its turn to an earlier stage, which must run its fix first.
		lends := r.staged && s.layerOf(other) == layer && clusterOf(other) > clusterOf(app) && other.Status.WaitingFor.Cause == "Stage" &&
			(!s.running(other) || s.givenUp[other.Name] != "")
		s.limitsChanged[layer] = s.limitsChanged[layer] || lends
	}
	others := 0
	for _, cluster := range simulatedClusters {
		if cluster != clusterOf(app) && upgrading(cluster, limited) > 0 {
			others++
		}
	}
	s.require(others < r.clusters || upgrading(clusterOf(app), limited) > 0 || s.limitsChanged[layer], app.Name+" exceeds the limit of clusters")
}

func (s *simulation) checkRemoval(app *appv1.App, action scheduler.Action) {
	s.require(!alive(app), app.Name+" is removed unasked")
	if action == scheduler.HandOver {
		s.require(s.releases[claimOf(app)].owner != ownerOf(app), app.Name+" leaves its release behind")
		return
	}
	for _, other := range s.apps {
		if !alive(other) && clusterOf(other) == clusterOf(app) && !s.isPaused(other) && s.releases[claimOf(other)].owner == ownerOf(other) {
			s.require(priorities[s.layerOf(other)] <= priorities[s.layerOf(app)], fmt.Sprintf("%s is uninstalled before %s", app.Name, other.Name))
		}
	}
}
