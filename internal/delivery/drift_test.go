package delivery

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/uuid"
)

func TestDriftChecksAreSpreadOverTheirInterval(t *testing.T) {
	g := NewWithT(t)
	var perMinute [10]int
	for range 10_000 {
		f := factsOf(newApp())
		f.App.UID, f.DriftInterval = uuid.NewUUID(), 10*time.Minute
		due := f.nextDriftCheck(now)
		perMinute[due.Sub(now)/time.Minute]++
		g.Expect(f.nextDriftCheck(due.Add(-time.Millisecond))).To(Equal(due), "a restart must not move it")
		g.Expect(f.nextDriftCheck(due)).To(Equal(due.Add(f.DriftInterval)))
	}
	g.Expect(perMinute).To(HaveEach(BeNumerically("~", 1000, 200)))
}
