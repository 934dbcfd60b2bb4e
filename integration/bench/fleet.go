package main

import (
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	appsPerCluster     = 30
	settle             = 2 * time.Second
	minDelay, maxDelay = time.Second, 6 * time.Second
)

var layers = []struct {
	name string
	apps int
}{{"core", 5}, {"defaults", 15}, {"customer", 10}}

// app is one App, or one HelmRelease, whose small chart has one Deployment of the same name.
type app struct {
	name, cluster, layer string
	// delay is how long the Deployment takes to turn ready.
	delay time.Duration
	// after holds the Apps of the layer before.
	after []app
}

// fleet holds each cluster's Apps, layer by layer.
type fleet [][][]app

// newFleet gives a cluster the same delays at every size of fleet.
func newFleet(apps int, seed uint64) fleet {
	random := rand.New(rand.NewPCG(seed, 0))
	f := make(fleet, apps/appsPerCluster)
	for c := range f {
		cluster := fmt.Sprintf("c%03d", c)
		var before []app
		for _, layer := range layers {
			members := make([]app, layer.apps)
			for i := range members {
				members[i] = app{
					// The cluster's name is in the middle, where it stays part of the release's: all share a namespace.
					name:    fmt.Sprintf("%s-%s-%d", layer.name, cluster, i),
					cluster: cluster, layer: layer.name, after: before,
					delay: (minDelay + time.Duration(random.Int64N(int64(maxDelay-minDelay)))).Round(time.Millisecond),
				}
			}
			f[c], before = append(f[c], members), members
		}
	}
	return f
}

// newRow returns one App per cluster. Charts cut long names off, so these differ early.
func newRow(apps int) fleet {
	f := make(fleet, apps)
	for c := range f {
		f[c] = [][]app{{{name: fmt.Sprintf("core-%03d", c), cluster: fmt.Sprintf("c%03d", c), layer: "core"}}}
	}
	return f
}

// newColumn returns one cluster, with that many Apps to a layer.
func newColumn(apps, perLayer int) fleet {
	var cluster [][]app
	var before []app
	for l := range apps / perLayer {
		members, layer := make([]app, perLayer), fmt.Sprintf("l%03d", l)
		for i := range members {
			members[i] = app{name: fmt.Sprintf("%s-%d", layer, i), cluster: "c000", layer: layer, after: before}
		}
		cluster, before = append(cluster, members), members
	}
	return fleet{cluster}
}

func (f fleet) apps() []app {
	var all []app
	for _, cluster := range f {
		for _, layer := range cluster {
			all = append(all, layer...)
		}
	}
	return all
}

// workloadTime is the slowest workload of each layer, summed, on the cluster where that is longest.
func (f fleet) workloadTime() time.Duration {
	var longest time.Duration
	for _, cluster := range f {
		var sum time.Duration
		for _, layer := range cluster {
			var slowest time.Duration
			for _, a := range layer {
				slowest = max(slowest, a.delay)
			}
			sum += slowest
		}
		longest = max(longest, sum)
	}
	return longest
}

// moment is when something was seen, and its place among the API server's writes.
type moment struct {
	time    time.Time
	version uint64
}

// timeline says, by name, when objects were first written and first ready.
type timeline struct {
	written, ready map[string]moment
}

func newTimeline() timeline {
	return timeline{written: map[string]moment{}, ready: map[string]moment{}}
}

// handOffs returns the time from each layer's last ready object to the next layer's first written one.
// A rollout that broke the order has no figures.
func (f fleet) handOffs(t timeline) ([]time.Duration, error) {
	var handOffs []time.Duration
	for _, cluster := range f {
		for i, layer := range cluster[1:] {
			var last, first moment
			for _, a := range cluster[i] {
				ready, ok := t.ready[a.name]
				if !ok {
					return nil, fmt.Errorf("%s never turned ready", a.name)
				}
				if ready.version > last.version {
					last = ready
				}
			}
			for _, a := range layer {
				written := t.written[a.name]
				if written.version < last.version {
					return nil, fmt.Errorf("%s was written before the layer before it was ready, or never", a.name)
				}
				if first.version == 0 || written.version < first.version {
					first = written
				}
			}
			handOffs = append(handOffs, first.time.Sub(last.time))
		}
	}
	return handOffs, nil
}
