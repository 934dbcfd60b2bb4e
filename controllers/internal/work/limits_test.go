package work

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestAPlaceThatIsHeldFreesItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		l, start := make(Limiter, 1), time.Now()
		late := l.Acquire(t.Context())
		defer l.Acquire(t.Context())()
		g.Expect(time.Since(start)).To(Equal(maxHold))

		late()
		g.Expect(l).To(HaveLen(1), "giving up a place that has freed itself must not free another's")
	})
}

func TestOneOperationPerRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var l Locks
		unlock, _ := l.Lock(t.Context(), "a")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		unlockOther, err := l.Lock(ctx, "b")
		g.Expect(err).NotTo(HaveOccurred())
		unlockOther()
		_, err = l.Lock(ctx, "a")
		g.Expect(err).To(MatchError(context.DeadlineExceeded))

		time.AfterFunc(time.Second, unlock)
		unlock, _ = l.Lock(t.Context(), "a")
		unlock()
		l.held.Range(func(name, _ any) bool { t.Errorf("%s is still held", name); return true })
	})
}
