package scheduler

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"strata.dev/strata/internal/times"
)

// settleCap is how many settle windows a change waits at most, so that endless churn cannot starve it.
const settleCap = 10

// noteChanges restarts the settle window if anything has changed since the last pass.
func (p *pass) noteChanges() {
	if digest := signed(p.Digest); digest != p.clocks.Digest || p.clocks.LastChange.IsZero() {
		p.clocks.Digest, p.clocks.LastChange = digest, metav1.NewMicroTime(p.now)
		if p.clocks.ChangingSince.IsZero() {
			p.clocks.ChangingSince = p.clocks.LastChange
		}
	}
	// A run of changes ends only when a pass has seen it end. Two passes far apart that each see a change
	// say nothing of the time between them.
	if p.reached(p.clocks.LastChange.Add(p.Settings.Settle.Duration)) {
		p.clocks.ChangingSince = metav1.MicroTime{}
	}
}

// settled reports whether a change that was requested at the given time has waited long enough for the rest
// of what was applied with it.
func (p *pass) settled(requested time.Time) bool {
	settle := p.Settings.Settle.Duration
	if requested.After(p.now) {
		// The deployer's clock is ahead of ours.
		requested = p.now
	}
	quiet := p.reached(p.clocks.LastChange.Add(settle)) ||
		p.reached(times.Later(requested, p.clocks.ChangingSince.Time).Add(settleCap*settle))
	return quiet && (p.platform == nil || p.platformSettled(requested))
}

func (p *pass) platformSettled(requested time.Time) bool {
	settled := p.platform.settled(requested)
	p.wakeAt(p.platform.result.Wake)
	return settled
}

// signed fits a digest into an integer that survives any JSON decoder, including those that use floats.
func signed(digest uint64) int64 { return int64(digest & (1<<53 - 1)) }
