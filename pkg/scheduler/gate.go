package scheduler

import (
	"slices"
	"time"

	"strata.dev/strata/internal/times"
)

// gate lists the earlier layers that hold a layer's changes.
type gate struct {
	// closed are the earlier layers that hold it, earliest first.
	closed []closedLayer
	// expired is an earlier layer that would hold it but for maxWait.
	expired *Layer
}

type closedLayer struct {
	*Layer
	// index is that of the layer in the pass that it belongs to.
	index int
}

func (p *pass) gateOf(layer int) gate {
	var g gate
	own := &p.Layers[layer]
	consider := func(layers []Layer) {
		for j := 0; j < len(layers) && layers[j].Policy.Rank < own.Rank; j++ {
			switch l := &layers[j]; {
			case l.Holds, l.AwaitsTurn && len(own.Clusters) > 0 && !l.lapsed():
				g.closed = append(g.closed, closedLayer{l, j})
			case l.Expired && g.expired == nil:
				g.expired = l
			}
		}
	}
	if p.platform != nil {
		consider(p.platform.result.Layers)
	}
	consider(p.result.Layers)
	return g
}

// lapsed reports whether the layer has stopped holding others, stable or not.
func (l *Layer) lapsed() bool { return l.Expired || l.Policy.Bootstrap && l.Clocks.Bootstrapped }

// overrides reports whether the App's override annotation counts in the layer.
func (p *pass) overrides(i int, layer *Layer) bool {
	return layer.Policy.AllowOverride && p.overridden(i)
}

func (p *pass) overridden(i int) bool {
	return p.Apps[i].Override != "" && p.Apps[i].Override == p.facts[i].Desired
}

func (p *pass) passesGate(i int, g gate) bool {
	app, d := &p.Apps[i], &p.result.Apps[i]
	for _, l := range g.closed {
		if app.Bundle && !l.Platform && p.stableWithoutChildren(l.index, i) {
			continue
		}
		if p.overrides(i, l.Layer) {
			d.Overridden = true
			continue
		}
		d.Cause, d.Verdict, d.HeldBy, d.Blockers = CauseLayer, l.ready, l.Layer, l.Roots
		d.Overridable = !slices.ContainsFunc(g.closed, func(l closedLayer) bool { return !l.Policy.AllowOverride })
		if l.Platform {
			p.holding[app.Layer] = true
		} else {
			p.holding[l.index] = true
		}
		return false
	}
	d.PastMaxWait = g.expired
	return true
}

// stableWithoutChildren reports whether the layer is unstable only on account of the bundle's own descendants.
// The bundle's next revision may be what fixes them.
func (p *pass) stableWithoutChildren(layer, bundle int) bool {
	l := &p.result.Layers[layer]
	if len(p.unmetExpectations(layer)) > 0 {
		return false
	}
	var since time.Time
	children := false
	for _, i := range p.members[layer] {
		switch {
		case p.descends(i, bundle):
			children = true
		case p.states[i] != met && (p.states[i] != queued || len(p.Layers[p.Apps[bundle].Layer].Clusters) > 0):
			return false
		default:
			since = times.Later(since, p.facts[i].HealthySince())
		}
	}
	// The layer's own clock speaks of the children too, so the delay is counted from the others' stamps.
	return children && (l.Policy.Delay == 0 || p.reached(since.Add(l.Policy.Delay)))
}

// descends reports whether the bundle holds the App, directly or through other bundles.
func (p *pass) descends(app, bundle int) bool {
	// Parentage comes from objects that users can edit, so it may be circular.
	for range len(p.Apps) {
		if app = p.Apps[app].Parent; app == NoParent || app == bundle {
			return app == bundle
		}
	}
	return false
}
