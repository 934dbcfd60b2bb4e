package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
)

// decideClaims leaves each release to one App.
func (p *pass) decideClaims() {
	for i := range p.Apps {
		app, d := &p.Apps[i], &p.result.Apps[i]
		if app.Deleting {
			continue
		}
		if winner, lost := p.claimWinner(i); lost {
			d.wait(CauseClaim, appv1.ReasonConflict, fmt.Sprintf(
				"the release %s belongs to the App %s; this App inherits it if that one is deleted", app.Release, winner.Key))
			d.Blockers = []Blocker{{Kind: BlockerApp, Key: winner.Key}}
			p.exclude(i)
		} else if f := &p.facts[i]; f.Obstacle != nil && f.Obstacle.Reason == appv1.ReasonConflict && !app.Stale {
			d.set(f.OfObstacle())
			p.exclude(i)
		}
	}
}

func (p *pass) exclude(i int) {
	p.states[i], p.result.Apps[i].Suspended = outside, p.facts[i].InFlight()
}

func (a *App) claimant() Claimant {
	return Claimant{Key: a.Key, Created: a.Created, Deleting: a.Deleting}
}

// claimWinner returns the App that has the best claim to the release, and whether that is another App.
func (p *pass) claimWinner(i int) (winner Claimant, lost bool) {
	winner = p.Apps[i].claimant()
	best := hold(&p.facts[i], winner.Deleting)
	for _, rival := range p.Apps[i].Rivals {
		if held := hold(new(member.Of(rival.Status)), rival.Deleting); cmp.Or(held-best, seniority(winner, rival)) > 0 {
			winner, best, lost = rival, held, true
		}
	}
	return winner, lost
}

// hold ranks how firmly an App has its release.
func hold(f *member.Facts, deleting bool) int {
	switch {
	case f.Owned:
		return 2
	case f.Admitted != "":
		return 1
	case deleting:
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

// decideConflicts applies conflictsWith.
func (p *pass) decideConflicts() {
	var exclusions []exclusion
	for i := range p.Apps {
		for _, dep := range p.Apps[i].Conflicts {
			for _, j := range p.names[dep.Name] {
				if j == i {
					continue
				}
				p.noteUnexamined(i, j)
				p.noteUnexamined(j, i)
				if !dep.allows(versionOf(&p.facts[j])) {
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
		stands := p.states[e.winner] != outside || winner.Deleting && p.installed(e.winner)
		if !stands || p.states[e.loser] == outside {
			continue
		}
		d := &p.result.Apps[e.loser]
		d.wait(CauseConflict, appv1.ReasonConflict, fmt.Sprintf(
			"cannot be installed beside %s: see dependencies.conflictsWith of %s", winner.Key.Name, p.Apps[e.declarer].Key.Name))
		d.Blockers = []Blocker{p.blocker(e.winner, "")}
		p.exclude(e.loser)
	}
}

// excludes reports whether the first App keeps the second from being installed.
func (p *pass) excludes(i, j int) bool {
	return !p.installed(j) && (p.installed(i) || seniority(p.Apps[i].claimant(), p.Apps[j].claimant()) < 0)
}

func (p *pass) installed(i int) bool {
	f := &p.facts[i]
	return !p.Apps[i].Released && (f.InFlight() || f.Installation != "" && f.Installation != appv1.InstallationAbsent)
}

// versionOf returns the version that the App has, or else the one that it asks for.
func versionOf(f *member.Facts) string {
	if f.Version == "" && f.DesiredChart != nil {
		return f.DesiredChart.Version
	}
	return f.Version
}

// noteUnexamined keeps an App from being installed while the other of a conflicting pair may be installed for all
// we know: its status is new, or was lost.
func (p *pass) noteUnexamined(i, other int) {
	if app := &p.Apps[other]; app.Stale && !app.Deleting && p.facts[other].Installation == "" && !p.installed(i) {
		if p.undecided == nil {
			p.undecided = map[int]bool{}
		}
		p.undecided[i] = true
	}
}
