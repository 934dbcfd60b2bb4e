package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"strata.dev/strata/integration/internal/fluxcd"
)

const (
	// largestFlux and largestHeavyRival are the largest fleets that rivals get unasked. Flux cannot wait for more
	// releases than it has workers.
	largestFlux       = 1020
	largestHeavyRival = 100
	givenClusters     = 50
)

// choose returns the runs. Those that are compared follow each other, because a machine's speed drifts.
func choose(sizes, heavySizes, only string, o options) (plans []plan, _ error) {
	texts := list(only)
	add := func(l load, size string, rivalsUpTo int, others ...kind) {
		apps, _ := strconv.Atoi(size) // parsePlan reports it.
		for _, k := range append([]kind{baseline, strata, plainFlux}, others...) {
			if k == strata || k == appSet || apps <= rivalsUpTo && o.lacks(k) == "" || k == baseline && l == small && o.lacks(k) == "" {
				texts = append(texts, fmt.Sprintf("%s:%s:%s", k, l, size))
			}
		}
	}
	if only == "" {
		for _, size := range list(sizes) {
			if size == "30" {
				add(small, size, largestFlux, orderedFlux, defaultFlux, defaultOrdered, crowded, throughFlux, appSet)
			} else {
				add(small, size, largestFlux, appSet)
			}
		}
		for _, size := range list(heavySizes) {
			add(heavy, size, largestHeavyRival, bareHelm)
		}
		if o.chartPath != "" {
			add(given, strconv.Itoa(givenClusters), givenClusters, bareHelm)
		}
		texts = append(texts, "strata:values:30", "strata:bulky:4", "strata:layers-of-10:200", "strata:layers-of-1:200")
	}
	for _, text := range texts {
		p, err := parsePlan(text, o)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text, err)
		}
		plans = append(plans, p)
	}
	return plans, nil
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

// parsePlan reads kind:load:apps, or kind:apps for the small load.
func parsePlan(text string, o options) (plan, error) {
	parts := strings.Split(text, ":")
	p := plan{kind: kind(parts[0]), load: small}
	if len(parts) > 2 {
		p.load = load(parts[1])
	}
	p.apps, _ = strconv.Atoi(parts[len(parts)-1])
	step := max(map[load]int{small: appsPerCluster, fewLayers: 10}[p.load], 1)
	switch {
	case !slices.Contains(kinds, p.kind):
		return p, fmt.Errorf("the kind must be one of %v", kinds)
	case !slices.Contains(loads, p.load):
		return p, fmt.Errorf("the load must be one of %v", loads)
	case p.apps <= 0 || p.apps%step != 0:
		return p, fmt.Errorf("the number of Apps must be a positive multiple of %d", step)
	case o.lacks(p.kind) != "":
		return p, errors.New(o.lacks(p.kind))
	case p.kind == bareHelm && p.load != heavy && p.load != given:
		return p, fmt.Errorf("the loop over Helm's SDK takes only the loads %s and %s", heavy, given)
	case p.kind == appSet && p.load != small:
		return p, fmt.Errorf("an AppSet takes only the load %s", small)
	case p.load == given:
		_, err := readChart(o.chartPath)
		return p, err
	}
	return p, nil
}

// lacks says what a kind of run needs and does not have, if anything.
func (o options) lacks(k kind) string {
	switch {
	case k.hasHelmReleases() && o.fluxDir == "":
		return "plain Flux needs its controllers in $" + fluxcd.DirVariable
	case k == baseline && o.baselineDir == "":
		return "the baseline needs -baseline, which make bench BASELINE=COMMIT sets"
	}
	return ""
}
