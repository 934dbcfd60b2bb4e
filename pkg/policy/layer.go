package policy

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/glob"
)

// Rank orders layers. It is a priority, or Last.
type Rank int64

// Last is the rank of the layer of Apps that no policy matches.
const Last Rank = math.MaxInt32 + 1

// Unassigned is the name of that layer.
const Unassigned = "unassigned"

// RankOf returns the rank of a priority that is absent for the layer Unassigned.
func RankOf(priority *int32) Rank {
	if priority == nil {
		return Last
	}
	return Rank(*priority)
}

// Priority is the inverse of RankOf.
func (r Rank) Priority() *int32 {
	if r < math.MinInt32 || r > math.MaxInt32 {
		return nil
	}
	return ptr.To(int32(r))
}

// Layer is the policies of one priority on one cluster, with the strictest of their settings.
type Layer struct {
	Name     string
	Rank     Rank
	Policies Set
	// Err is set if one of the policies cannot be read.
	Err error

	Delay  time.Duration
	Expect priorityv1.Expect
	// HealthChecks are those of all the policies, in their order.
	HealthChecks []appv1.HealthCheck
	// Bootstrap is set if the layer holds only until it has been stable once.
	Bootstrap bool
	// MaxWait is zero if the layer holds for ever.
	MaxWait       time.Duration
	AllowOverride bool
	NoWait        bool
	// PausedBy names a policy that is paused.
	PausedBy string
	// Batch limits the Apps, and Clusters the clusters, that upgrade at once.
	Batch, Clusters Limits
	// Order is the cluster's place among the globs of the policies of this priority.
	Order int
	// Staged is set if one of the policies has stages.
	Staged bool
	// OnFailure and Drift are those of the members that set none. Empty is the default.
	OnFailure appv1.OnFailure
	Drift     appv1.Drift
}

// Layers are a cluster's layers, earliest first. The last is always Unassigned.
type Layers []Layer

// For returns the layers of a cluster.
func (s Set) For(cluster string) Layers {
	layers := make(Layers, 0, len(s)+1)
	globs := 0
	for _, p := range s {
		order := globs + max(glob.Index(p.spec.Clusters, cluster), 0)
		globs += max(len(p.spec.Clusters), 1)
		if !p.AppliesTo(cluster) {
			continue
		}
		if len(layers) == 0 || layers[len(layers)-1].Rank != p.Rank {
			layers = append(layers, Layer{
				Name: p.Name, Rank: p.Rank, Bootstrap: true, MaxWait: p.maxWait, AllowOverride: true, NoWait: true,
			})
		}
		layers[len(layers)-1].tighten(p, order)
	}
	return append(layers, Layer{Name: Unassigned, Rank: Last, AllowOverride: true})
}

// tighten adds a policy to the layer.
func (l *Layer) tighten(p *Policy, order int) {
	l.Policies = append(l.Policies, p)
	l.Err = cmp.Or(l.Err, p.Err)
	l.Delay = max(l.Delay, p.delay)
	l.Expect.MinApps = max(l.Expect.MinApps, p.spec.Expect.MinApps)
	l.Expect.Apps = union(l.Expect.Apps, p.spec.Expect.Apps)
	l.Expect.HelmReleases = union(l.Expect.HelmReleases, p.spec.Expect.HelmReleases)
	for _, resource := range p.spec.Expect.Resources {
		if !slices.Contains(l.Expect.Resources, resource) {
			l.Expect.Resources = append(l.Expect.Resources, resource)
		}
	}
	if p.Err == nil {
		l.HealthChecks = append(l.HealthChecks, p.spec.HealthChecks...)
	}
	l.Bootstrap = l.Bootstrap && p.spec.Gate == priorityv1.GateBootstrap
	l.AllowOverride = l.AllowOverride && ptr.Deref(p.spec.AllowOverride, true)
	l.NoWait = l.NoWait && !ptr.Deref(p.spec.Wait, true)
	if l.MaxWait == 0 || p.maxWait == 0 {
		l.MaxWait = 0
	} else {
		l.MaxWait = max(l.MaxWait, p.maxWait)
	}
	l.Staged = l.Staged || p.Staged()
	if p.spec.OnFailure == appv1.OnFailureRollback {
		l.OnFailure = p.spec.OnFailure
	}
	if p.spec.Drift == appv1.DriftCorrect || p.spec.Drift == appv1.DriftWarn && l.Drift == "" {
		l.Drift = p.spec.Drift
	}
	if p.spec.Paused {
		l.PausedBy = cmp.Or(l.PausedBy, p.Name)
	}
	if p.batch != nil {
		l.Batch = append(l.Batch, *p.batch)
	}
	if p.clusters != nil {
		if len(l.Clusters) == 0 {
			l.Order = order
		}
		l.Clusters = append(l.Clusters, *p.clusters)
	}
}

func union(names, more []string) []string {
	names = slices.Concat(names, more)
	slices.Sort(names)
	return slices.Compact(names)
}

// Place returns the index of the App's layer and the name of the policy that put it there, if any did.
func (ls Layers) Place(app Subject) (layer int, policy string) {
	for i := range ls {
		for _, p := range ls[i].Policies {
			if p.Matches(app) {
				return i, p.Name
			}
		}
	}
	return len(ls) - 1, ""
}

// Version changes whenever one of the layers' policies does.
func (ls Layers) Version() string {
	var version strings.Builder
	for i := range ls {
		for _, p := range ls[i].Policies {
			version.WriteString(p.version)
		}
	}
	return version.String()
}
