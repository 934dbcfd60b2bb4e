package main

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestHandOffsRunFromTheLastReadyToTheFirstWritten(t *testing.T) {
	g := NewWithT(t)
	f := fleet{{{{name: "a", delay: time.Second}, {name: "b", delay: 3 * time.Second}}, {{name: "c", delay: 2 * time.Second}, {name: "d"}}}}
	g.Expect(f.workloadTime()).To(Equal(5 * time.Second))

	at := func(second uint64) moment { return moment{time.Unix(int64(second), 0), second} }
	seen := timeline{ready: map[string]moment{"a": at(3), "b": at(5)}, written: map[string]moment{"c": at(9), "d": at(7)}}
	g.Expect(f.handOffs(seen)).To(ConsistOf(2 * time.Second))

	seen.written["c"] = at(4)
	_, err := f.handOffs(seen)
	g.Expect(err).To(MatchError(ContainSubstring("c was written before")))
}

func TestRequestsAreCountedWithoutLeasesAndEvents(t *testing.T) {
	u := &usage{requests: countRequests(`
apiserver_request_total{code="200",resource="apps",subresource="status",verb="PUT"} 1e+03
apiserver_request_total{code="409",resource="apps",subresource="status",verb="PUT"} 20
apiserver_request_total{code="201",resource="deployments",subresource="",verb="APPLY"} 3
apiserver_request_total{code="200",resource="leases",subresource="",verb="PUT"} 7
apiserver_request_total{code="201",resource="events",subresource="",verb="POST"} 7
apiserver_request_total{code="404",resource="secrets",subresource="",verb="GET"} 5
apiserver_request_duration_seconds_count{resource="apps",verb="PUT"} 9
`)}
	NewWithT(t).Expect([]int{u.count(true), u.count(false)}).To(Equal([]int{1023, 5}))
}

func TestChoosingRuns(t *testing.T) {
	g := NewWithT(t)
	always := []plan{{strata, sharedValues, 30}, {strata, bulky, 4}, {strata, fewLayers, 200}, {strata, manyLayers, 200}}
	g.Expect(choose("30,10200", "60,600", "", options{fluxDir: "flux"})).To(Equal(append([]plan{
		{strata, small, 30}, {plainFlux, small, 30}, {orderedFlux, small, 30}, {defaultFlux, small, 30}, {defaultOrdered, small, 30},
		{crowded, small, 30}, {throughFlux, small, 30}, {appSet, small, 30}, {strata, small, 10200}, {appSet, small, 10200},
		{strata, heavy, 60}, {plainFlux, heavy, 60}, {bareHelm, heavy, 60}, {strata, heavy, 600},
	}, always...)))
	g.Expect(choose("10200", "", "", options{baselineDir: "old"})).To(Equal(append([]plan{{baseline, small, 10200}, {strata, small, 10200}, {appSet, small, 10200}}, always...)))
	g.Expect(choose("30", "60", "strata:60,helm:heavy:7", options{})).To(Equal([]plan{{strata, small, 60}, {bareHelm, heavy, 7}}))
	for only, cause := range map[string]string{
		"strata:31": "multiple of 30", "argo:30": "kind must be", "strata:huge:3": "load must be", "flux:30": "FLUX_DIR", "baseline:30": "BASELINE",
		"helm:30": "takes only", "strata:chart:5": "-chart",
	} {
		_, err := choose("", "", only, options{})
		g.Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestARunIsSetBesideTheBaselineAndTheTargets(t *testing.T) {
	g := NewWithT(t)
	measured := func(total time.Duration, handOffs ...time.Duration) *result {
		return &result{total: total, floor: 20 * time.Second, handOffs: handOffs, rollout: &usage{controllers: []cost{{cpu: total, peak: 151 << 20}}}}
	}
	results := map[plan]*result{
		{strata, small, 30}:     measured(22*time.Second, 900*time.Millisecond, 80*time.Millisecond, 90*time.Millisecond),
		{baseline, small, 1020}: measured(40*time.Second, time.Second),
		{strata, small, 1020}:   measured(44*time.Second, time.Second, 3*time.Second),
		{strata, heavy, 60}:     measured(10 * time.Second),
		{strata, heavy, 600}:    measured(140 * time.Second),
	}

	g.Expect(compare(results)).To(MatchRegexp(`baseline:small:1020 +total 1.100, CPU 1.100, peak memory 1.000`))
	g.Expect(judge(results)).To(And(
		ContainSubstring("MISSED strata:small:30, total over floor: 1.1,"),
		ContainSubstring("met    strata:small:30, median hand-off in ms: 90,"),
		ContainSubstring("met    strata:small:1020, total in s over that of baseline:small:1020: 1.1,"),
		ContainSubstring("MISSED strata:small:1020, peak memory in MiB: 151,"),
		ContainSubstring("MISSED strata:heavy:600, CPU per App over that of strata:heavy:60: 1.4,"),
		Not(ContainSubstring("flux"))))
}
