package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/readiness"
)

// settleClaims leaves each release to one App.
func (p *pass) settleClaims() {
	for i := range p.Apps {
		app, d := &p.Apps[i], &p.result.Apps[i]
		if app.Deleting {
			continue
		}
		if winner, lost := claimWinner(app); lost {
			d.wait(CauseClaim, appv1.ReasonConflict, fmt.Sprintf(
				"the release %s belongs to the App %s; this App inherits it if that one is deleted", app.Release, winner.Key))
			d.Blockers = []Blocker{{Kind: BlockerApp, Key: winner.Key}}
			p.exclude(i)
		} else if obstacle := app.Status.Delivery.Obstacle; obstacle != nil && obstacle.Reason == appv1.ReasonConflict && !app.Stale {
			d.Cause, d.Verdict = CauseObstacle, readiness.Verdict(*obstacle)
			p.exclude(i)
		}
	}
}

func (p *pass) exclude(i int) {
	p.standings[i], p.result.Apps[i].Suspended = outside, p.Apps[i].Status.InFlight()
}

func (a *App) claimant() Claimant {
	return Claimant{Key: a.Key, Created: a.Created, Deleting: a.Deleting, Status: a.Status}
}

// claimWinner returns the App that has the best claim to the release, and whether that is another App.
func claimWinner(app *App) (winner Claimant, lost bool) {
	winner = app.claimant()
	for _, rival := range app.Rivals {
		if cmp.Or(cmp.Compare(hold(rival), hold(winner)), seniority(winner, rival)) > 0 {
			winner, lost = rival, true
		}
	}
	return winner, lost
}

// hold ranks how firmly an App has its release.
func hold(c Claimant) int {
	switch {
	case c.Status.Delivery.Owned:
		return 2
	case c.Status.AdmittedRevision != "":
		return 1
	case c.Deleting:
		return -1
	}
	return 0
}

// seniority sorts the older App first. Timestamps count whole seconds, so names break ties.
func seniority(a, b Claimant) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Key.Namespace, b.Key.Namespace), cmp.Compare(a.Key.Name, b.Key.Name))
}

// exclusion is a pair of Apps of which only the winner may be installed.
type exclusion struct{ winner, loser, declarer int }

// settleConflicts applies conflictsWith.
func (p *pass) settleConflicts() {
	var exclusions []exclusion
	for i := range p.Apps {
		for _, dep := range p.Apps[i].Conflicts {
			for _, j := range p.names[dep.Name] {
				if j == i {
					continue
				}
				p.noteUnexamined(i, j)
				p.noteUnexamined(j, i)
				if !dep.allows(versionOf(p.Apps[j].Status)) {
					continue
				}
				if p.excludes(i, j) {
					exclusions = append(exclusions, exclusion{i, j, i})
				} else if p.excludes(j, i) {
					exclusions = append(exclusions, exclusion{j, i, i})
				}
			}
		}
	}
	// The oldest losers come first, so that an App that has lost excludes no other.
	slices.SortStableFunc(exclusions, func(a, b exclusion) int {
		return seniority(p.Apps[a.loser].claimant(), p.Apps[b.loser].claimant())
	})
	for _, e := range exclusions {
		winner := &p.Apps[e.winner]
		stands := p.standings[e.winner] != outside || winner.Deleting && installed(winner)
		if !stands || p.standings[e.loser] == outside {
			continue
		}
		d := &p.result.Apps[e.loser]
		d.wait(CauseConflict, appv1.ReasonConflict, fmt.Sprintf(
			"cannot be installed beside %s: see dependencies.conflictsWith of %s", winner.Key.Name, p.Apps[e.declarer].Key.Name))
		d.Blockers = []Blocker{{Kind: BlockerApp, Key: winner.Key}}
		p.exclude(e.loser)
	}
}

// excludes reports whether the first App keeps the second from being installed.
func (p *pass) excludes(i, j int) bool {
	a, b := &p.Apps[i], &p.Apps[j]
	return !installed(b) && (installed(a) || seniority(a.claimant(), b.claimant()) < 0)
}

func installed(app *App) bool {
	s := app.Status
	return !app.Released && (s.InFlight() || s.Delivery.Installation != "" && s.Delivery.Installation != appv1.InstallationAbsent)
}

// versionOf returns the version that the App has, or else the one that it asks for.
func versionOf(s *appv1.AppStatus) string {
	if s.Version == "" && s.Resolution.Chart != nil {
		return s.Resolution.Chart.Version
	}
	return s.Version
}

// noteUnexamined keeps an App from being installed while the other of a conflicting pair may be installed for all
// we know: its status is new, or was lost.
func (p *pass) noteUnexamined(i, other int) {
	if app := &p.Apps[other]; app.Stale && !app.Deleting && app.Status.Delivery.Installation == "" && !installed(&p.Apps[i]) {
		if p.undecided == nil {
			p.undecided = map[int]bool{}
		}
		p.undecided[i] = true
	}
}
