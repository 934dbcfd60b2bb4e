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
	g.Expect(choose("30,10200", "", true)).To(Equal([]plan{{strata, 30}, {crowded, 30}, {throughFlux, 30}, {plainFlux, 30}, {strata, 10200}}))
	for only, cause := range map[string]string{"strata:31": "multiple of 30", "argo:30": "not one of", "flux:30": "FLUX_DIR"} {
		_, err := choose("", only, false)
		g.Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}
