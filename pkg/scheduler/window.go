package scheduler

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/times"
	"strata.dev/strata/internal/window"
)

// windows are what the ChangeWindows of a layer say, to any upgrade and to one that is overridden. Most passes never ask.
type windows struct{ all, firm func() window.State }

// windowsOf returns nil if none covers the layer.
func (p *pass) windowsOf(layer int) *windows {
	set := p.Windows.ForLayer(&p.Layers[layer])
	if len(set) == 0 {
		return nil
	}
	return &windows{
		all:  sync.OnceValue(func() window.State { return set.At(p.now) }),
		firm: sync.OnceValue(func() window.State { return set.WithoutOverride().At(p.now) }),
	}
}

func (p *pass) stateOf(w *windows, overridden bool) window.State {
	at := w.all
	if overridden {
		at = w.firm
	}
	p.wakeAt(at().Until)
	return at()
}

// heldByWindow decides the App if a ChangeWindow holds its upgrade.
func (p *pass) heldByWindow(i int, w *windows) bool {
	if w == nil {
		return false
	}
	d, state := &p.result.Apps[i], p.stateOf(w, p.overridden(i))
	if state.ClosedBy == "" {
		d.Overridden, d.nextStartBy = d.Overridden || w.all().ClosedBy != "", state.Until
		return false
	}
	h := heldChange{
		cause: CauseWindow, until: state.Opens, message: "waits for ChangeWindow " + state.ClosedBy + ", which " + state.Why,
		stored: Blocker{Kind: BlockerWindow, Key: types.NamespacedName{Name: state.ClosedBy}, Detail: state.Why},
	}
	if h.until.IsZero() {
		h.message += "; no opening is in sight"
	}
	d.Overridable = w.firm().ClosedBy == ""
	p.hold(i, h)
	return true
}

// startBy returns until when the App's admitted upgrade may begin. An admission can wait for a deployer for any length
// of time, and the windows or the earlier stages may change meanwhile.
func (p *pass) startBy(i int, w *windows) time.Time {
	f := &p.facts[i]
	switch {
	case !f.Upgrading() || f.IsReturn(f.Admitted):
		return time.Time{}
	case p.lostPromotion(i):
		return times.Earlier(f.StartBy, p.now)
	case w == nil:
		return time.Time{}
	}
	switch state := p.stateOf(w, p.Apps[i].Override == f.Admitted); {
	case state.ClosedBy != "":
		return times.Earlier(f.StartBy, p.now)
	// Where the search for the closing gives up, it does so later each time, which must not cost a write.
	case f.StartBy.After(p.now) && f.StartBy.Before(state.Until):
		p.wakeAt(f.StartBy)
		return f.StartBy
	default:
		return state.Until
	}
}
