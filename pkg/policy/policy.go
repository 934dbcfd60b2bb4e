// Package policy compiles AppPriority policies, and sorts Apps into the layers that they describe.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/glob"
	"strata.dev/strata/internal/judge"
)

// Policy is a compiled AppPriority.
type Policy struct {
	Name string
	Rank Rank
	// Err says why the policy cannot be read. Such a policy matches nothing and holds every later layer,
	// which is where its Apps then fall.
	Err error

	// version changes whenever the spec does.
	version         string
	spec            *priorityv1.AppPrioritySpec
	match, notMatch []term
	delay, maxWait  time.Duration
	batch, clusters *Limit
	stages          []stage
}

// Set is a list of policies, ordered by priority and then by name.
type Set []*Policy

// Compile compiles the policies. The result refers to their specs, which must not be modified afterwards.
func Compile(policies []priorityv1.AppPriority) Set {
	set := make(Set, len(policies))
	for i := range policies {
		set[i] = compile(&policies[i])
	}
	slices.SortFunc(set, func(a, b *Policy) int { return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Name, b.Name)) })
	return set
}

func compile(source *priorityv1.AppPriority) *Policy {
	spec := &source.Spec
	p := &Policy{
		Name:    source.Name,
		Rank:    Rank(spec.Priority),
		version: fmt.Sprintf("%s/%s/%d;", source.Name, source.UID, source.Generation),
		spec:    spec,
	}
	var errs [8]error
	p.match, errs[0] = compileTerms("match", spec.Match)
	p.notMatch, errs[1] = compileTerms("notMatch", spec.NotMatch)
	p.delay, errs[2] = parseDuration("stabilisationDelay", spec.StabilisationDelay)
	p.maxWait, errs[3] = parseDuration("maxWait", spec.MaxWait)
	p.clusters, errs[4] = parseLimit("strategy.clusters", spec.Strategy.Clusters)
	if spec.Strategy.Type == priorityv1.InBatches {
		p.batch, errs[5] = parseLimit("strategy.batchSize", spec.Strategy.BatchSize)
		p.batch = cmp.Or(p.batch, &Limit{})
	}
	errs[6] = judge.Validate(spec.HealthChecks)
	p.stages, errs[7] = compileStages(spec.Strategy.Stages)
	if err := errors.Join(errs[:]...); err != nil {
		p.Err = fmt.Errorf("policy %s cannot be read: %w", p.Name, err)
	}
	return p
}

func parseDuration(field string, text priorityv1.Duration) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	d, err := time.ParseDuration(string(text))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%s: %q is not a duration such as 30s or 1h30m", field, text)
	}
	return d, nil
}

// AppliesTo reports whether the policy is in force on the cluster.
func (p *Policy) AppliesTo(cluster string) bool {
	return (len(p.spec.Clusters) == 0 || glob.Index(p.spec.Clusters, cluster) >= 0) &&
		glob.Index(p.spec.NotClusters, cluster) < 0
}

// Matches reports whether the policy selects the App, on a cluster that it applies to.
func (p *Policy) Matches(app Subject) bool {
	return p.Err == nil && (len(p.match) == 0 || anyMatches(p.match, app)) && !anyMatches(p.notMatch, app)
}
