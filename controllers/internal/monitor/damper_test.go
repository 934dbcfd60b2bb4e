package monitor

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// changes plays a problem that is given for each second, and counts how often what is shown changes.
func changes(d *damper, from, seconds int, problem func(second int) string) (n int) {
	for second := from; second < from+seconds; second++ {
		before := d.shown
		if d.update(problem(second), start.Add(time.Duration(second)*time.Second)); d.shown != before {
			n++
		}
	}
	return n
}

func flapping(second int) string { return [...]string{"down", ""}[second%2] }

func TestFlappingIsShownAsOneProblem(t *testing.T) {
	g, d := NewWithT(t), &damper{}
	g.Expect(changes(d, 0, 600, flapping)).To(Equal(2*freeRecoveries + 1))
	g.Expect(d.shown).To(Equal("down"))

	due := d.update("", start.Add(600*time.Second))
	g.Expect(due).To(Equal(start.Add(601 * time.Second)))
	g.Expect(d.update("", due)).To(BeZero())
	g.Expect(d.shown).To(BeEmpty())

	g.Expect(changes(d, 601+int(calm.Seconds()), 3, func(second int) string { return flapping(second + 1) })).To(Equal(3), "it has been calm for long")
}

func TestALastingProblemIsDescribedAnewOnlyNowAndThen(t *testing.T) {
	g, d := NewWithT(t), &damper{}
	g.Expect(changes(d, 0, 25, func(second int) string { return time.Duration(second).String() })).To(Equal(3))
	g.Expect(d.update("other", start.Add(25*time.Second))).To(Equal(start.Add(30 * time.Second)))
}
