package deployer

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestOnlyALongWaitIsReportedAndOnlyNewsCostsAPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var passes atomic.Int32
		w := &waits{changed: func() { passes.Add(1) }}
		after := func(d time.Duration, what string, count int) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			g.Expect(w.reported()).To(Equal(what))
			g.Expect(passes.Load()).To(BeEquivalentTo(count))
		}

		w.begin("the chart")
		after(progressInterval-time.Second, "", 0)
		w.end()
		after(time.Hour, "", 0)

		w.begin("a hook")
		after(progressInterval-time.Second, "", 0)
		w.begin("a Deployment")
		after(time.Second, "a Deployment", 1)
		after(time.Hour, "a Deployment", 1)

		w.begin("a Job")
		after(progressInterval, "a Job", 2)
	})
}
