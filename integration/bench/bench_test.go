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
	g.Expect(choose("30,10200", "", options{fluxDir: "flux"})).To(Equal([]plan{{strata, 30}, {crowded, 30}, {throughFlux, 30}, {plainFlux, 30}, {strata, 10200}}))
	g.Expect(choose("60,1020", "", options{baselineDir: "old"})).To(Equal([]plan{{baseline, 60}, {strata, 60}, {baseline, 1020}, {strata, 1020}}))
	for only, cause := range map[string]string{"strata:31": "multiple of 30", "argo:30": "not one of", "flux:30": "FLUX_DIR", "baseline:30": "BASELINE"} {
		_, err := choose("", only, options{})
		g.Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestARunIsSetBesideTheBaselineAndTheTargets(t *testing.T) {
	g := NewWithT(t)
	measured := func(total time.Duration, handOffs ...time.Duration) *result {
		return &result{total: total, floor: 20 * time.Second, handOffs: handOffs, rollout: &usage{controllers: []cost{{peak: 151 << 20}}}}
	}
	results := map[plan]*result{
		{strata, 30}:     measured(22*time.Second, 900*time.Millisecond, 100*time.Millisecond, 140*time.Millisecond),
		{baseline, 1020}: measured(40*time.Second, time.Second),
		{strata, 1020}:   measured(44*time.Second, time.Second, 3*time.Second),
	}

	g.Expect(compare([]plan{{strata, 30}, {baseline, 1020}, {strata, 1020}}, results)).To(And(
		HavePrefix("\n1020 Apps"), ContainSubstring("1.100 times"), ContainSubstring("2000 ms median, 1000-3000 ms (1000 ms median")))
	g.Expect(judge(results)).To(And(
		ContainSubstring("MISSED 30 Apps, total over floor: 1.1,"),
		ContainSubstring("met    30 Apps, median hand-off in ms: 140,"),
		ContainSubstring("met    1,020 Apps, total over the baseline's: 1.1,"),
		ContainSubstring("MISSED 1,020 Apps, peak memory in MiB: 151,")))
}
