package view

import (
	"fmt"
	"math"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// deadlock ends the chain at a wait that never ends by itself, and offers the change that ends it.
func (t *trail) deadlock(c *cluster, d scheduler.Deadlock) {
	t.steps = append(t.steps, Step{Kind: KindDeadlock, Tone: ToneTrouble, Message: d.String()})
	if a := c.apps[d.App]; a != nil && a.cause == scheduler.CauseDelivery {
		t.remedyRefusal(a)
		return
	}
	l := c.layers[d.Layer]
	subject, name, term := d.Needs, d.Needs+"-first", `{"name":`+jsonString(d.Needs)+`}`
	if c.lacks(l, d) {
		subject, name, term = "bundles", "bundles-first", `{"bundle":true}`
	}
	if priority := c.priorityBefore(l); priority >= math.MinInt32 {
		t.offer(fmt.Sprintf("put %s in a layer before %s, on every cluster", subject, l.Name), "echo %s | kubectl create -f -", fmt.Sprintf(
			`{"apiVersion":%q,"kind":"AppPriority","metadata":{"name":%s},"spec":{"priority":%d,"match":[%s]}}`,
			priorityv1.GroupVersion, jsonString(name), priority, term))
	}
}

// lacks tells a deadlock on something that does not exist from one on an App in the wrong layer.
func (c *cluster) lacks(l *layer, d scheduler.Deadlock) bool {
	if a := c.apps[d.App]; a != nil {
		return a.cause != scheduler.CauseBadDependency
	}
	for _, root := range l.roots {
		if root.Kind == scheduler.BlockerMisplaced && root.Key.Name == d.Needs {
			return false
		}
	}
	return true
}

// priorityBefore returns a priority that comes just before the layer.
func (c *cluster) priorityBefore(l *layer) policy.Rank {
	if l.policy.Rank != policy.Last {
		return l.policy.Rank - 1
	}
	if len(c.layers) == 1 {
		return 100
	}
	return min(c.layers[len(c.layers)-2].policy.Rank+1, math.MaxInt32)
}
