package scheduler

import (
	"fmt"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
)

// heldChange is why a change waits beside the running release, which stands in for it.
type heldChange struct {
	cause Cause
	// message follows the change's name. progress says how much of a soak has passed.
	message, progress string
	until             time.Time
	// blocker is the App to ask further, if any, and stored what the status names.
	blocker, stored Blocker
	// found is set if only the deployer's reading holds the change.
	found bool
}

// heldBack decides the App if a stage or a ChangeWindow holds its change.
func (p *pass) heldBack(i int, w *windows) bool {
	f := &p.facts[i]
	if f.Deployed == "" || f.IsReturn(f.Desired) || f.State() == member.Delivering {
		return false
	}
	return p.heldByStage(i) || p.heldByWindow(i, w)
}

func (p *pass) holdForApproval(i int) {
	key := p.Apps[i].Key
	p.hold(i, heldChange{cause: CauseApproval, message: fmt.Sprintf("awaits approval: strata approve -n %s %s", key.Namespace, key.Name)})
}

func (p *pass) hold(i int, h heldChange) {
	f, d := &p.facts[i], &p.result.Apps[i]
	switch {
	case f.RolledBack != nil:
		d.set(f.OfRollback())
	case f.Running():
		p.judgeRunning(i)
	case f.InFlight():
		d.set(f.OfDelivery())
	case h.cause == CauseApproval:
		d.wait(h.cause, appv1.ReasonFailed, "the release's last operation did not succeed, and the change that would replace it awaits approval")
	default:
		d.wait(h.cause, appv1.ReasonFailed, "the release's last operation did not succeed, and the change that would replace it "+h.message)
	}
	d.Cause, d.Until, d.Pending, d.Progress = h.cause, h.until, h.message, h.progress
	if !h.until.IsZero() {
		d.Pending += ", until " + h.until.UTC().Format(time.RFC3339)
	}
	if h.blocker.Kind != "" {
		d.Blockers = []Blocker{h.blocker}
	}
	if h.stored.Kind != "" {
		d.named = []Blocker{h.stored}
	}
}

// PendingReason returns the reason of the condition UpgradePending, for a decision that has Pending set.
func (d *Decision) PendingReason() string {
	switch d.Cause {
	case CauseStage:
		return appv1.ReasonWaitingForStage
	case CauseWindow:
		return appv1.ReasonWaitingForWindow
	default:
		return appv1.ReasonAwaitingApproval
	}
}

func upgradePending(s *appv1.AppStatus, d *Decision) string {
	chart := s.Resolution.Chart
	if d.Pending == "" || chart == nil {
		return ""
	}
	return fmt.Sprintf("revision %s (%s %s) %s", s.DesiredRevision, chart.Name, chart.Version, d.Pending)
}
