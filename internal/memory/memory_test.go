package memory

import (
	"context"
	"encoding/json"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"strata.dev/strata/internal/fair"
)

const large = 10 << 20

func TestLargeWorkKeepsItsMemoryAndSmallWorkPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, b := NewWithT(t), NewBudget(0)
		first, release := b.Begin(t.Context(), fair.Key{})
		g.Expect(Reserve(first, large)).NotTo(BeNil())

		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		second, _ := b.Begin(ctx, fair.Key{})
		g.Expect(Reserve(second, small)).NotTo(BeNil())
		g.Expect(ctx.Err()).NotTo(HaveOccurred())
		_, err := Reserve(second, 1)
		g.Expect(err).To(MatchError(context.DeadlineExceeded), "the parts of a share add up")

		release()
		third, _ := b.Begin(t.Context(), fair.Key{})
		free, err := Reserve(third, large)
		g.Expect(err).NotTo(HaveOccurred())
		free()
		g.Expect(Reserve(first, large)).NotTo(BeNil())
	})
}

func TestWorkThatHangsDelaysOthersOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, start := NewBudget(0), time.Now()
		for range 4*runtime.GOMAXPROCS(0) + 1 {
			b.Begin(t.Context(), fair.Key{})
		}
		NewWithT(t).Expect(time.Since(start)).To(Equal(time.Second))
	})
}

func TestWhatWasLoadedIsNotKeptWhileItWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, b := NewWithT(t), NewBudget(0)
		reads := 0
		load := func(ctx context.Context) int {
			value, _, err := Load(ctx, 0, func() (int, int64, error) { reads++; return reads, large, nil })
			g.Expect(err).NotTo(HaveOccurred())
			return value
		}
		first, release := b.With(t.Context(), fair.Key{})
		g.Expect(load(first)).To(Equal(1))
		time.AfterFunc(time.Minute, release)
		second, _ := b.With(t.Context(), fair.Key{})
		g.Expect(load(second)).To(Equal(3))
		g.Expect(load(t.Context())).To(Equal(4), "without a share nothing waits")
	})
}

func TestElementsCountForMoreThanLength(t *testing.T) {
	g := NewWithT(t)
	text := "[" + strings.Repeat(`{"a":1},`, 1000) + "{}]"
	var value any
	g.Expect(json.Unmarshal([]byte(text), &value)).To(Succeed())
	g.Expect(OfValue(value)).To(BeNumerically("~", 400_000, 50_000))
	g.Expect(OfText(text)).To(BeNumerically("~", 300_000, 50_000))
	g.Expect(OfText(strings.Repeat(`- a\n`, 1000))).To(BeNumerically(">", 90_000))
	g.Expect(OfText(strings.Repeat("n", 1000))).To(BeEquivalentTo(1000))
}
