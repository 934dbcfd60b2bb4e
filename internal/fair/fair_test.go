package fair

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
)

// line has tickets queue one after the other, and notes the order in which they are served.
type line struct {
	*WithT
	*Queue
	ctx     context.Context
	tickets map[string]*Ticket
	served  chan string
}

func inLine(t *testing.T, limits Limits, test func(*line)) {
	synctest.Test(t, func(t *testing.T) {
		test(&line{NewWithT(t), New(limits), t.Context(), map[string]*Ticket{}, make(chan string, 100)})
	})
}

// ask takes a name of the form namespace/cluster/number.
func (l *line) ask(size int64, names ...string) {
	for _, name := range names {
		if parts := strings.Split(name, "/"); l.tickets[name] == nil {
			l.tickets[name] = l.Ticket(Key{parts[0], parts[1]})
		}
		ticket, ctx := l.tickets[name], l.ctx
		go func() {
			if ticket.Resize(ctx, size) == nil && size > 0 {
				l.served <- name
			}
		}()
		synctest.Wait()
	}
}

func (l *line) news() (names []string) {
	for len(l.served) > 0 {
		names = append(names, <-l.served)
	}
	return names
}

func TestNamespacesAndThenClustersTakeTurns(t *testing.T) {
	inLine(t, Limits{}, func(l *line) {
		l.ask(1, "a/x/1", "a/x/2", "a/x/3", "a/x/4", "a/y/1", "a/y/2", "b/x/1", "b/x/2")
		var order []string
		for range 8 {
			served := l.news()
			l.Expect(served).To(HaveLen(1))
			order = append(order, served...)
			l.ask(0, served...)
		}
		l.Expect(order).To(Equal([]string{"a/x/1", "b/x/1", "a/y/1", "b/x/2", "a/x/2", "a/y/2", "a/x/3", "a/x/4"}))
		l.Expect(l.accounts).To(BeEmpty())
	})
}

func TestWhoHoldsLeastComesFirst(t *testing.T) {
	inLine(t, Limits{1, 1, 1}, func(l *line) {
		l.ask(1, "slow/x/1", "quick/x/1", "slow/x/2", "quick/x/2", "quick/x/3")
		l.ask(0, "quick/x/1", "quick/x/2")
		l.Expect(l.news()).To(Equal([]string{"slow/x/1", "quick/x/1", "quick/x/2", "quick/x/3"}))
	})
}

func TestOneTicketAtATimeGoesBeyondTheLimits(t *testing.T) {
	inLine(t, Limits{100, 75, 50}, func(l *line) {
		l.ask(500, "huge/x/1", "huge/x/2")
		l.ask(25, "a/x/1", "a/x/2", "a/x/3", "a/y/1", "a/y/2", "b/x/1", "b/x/2")
		l.Expect(l.news()).To(Equal([]string{"huge/x/1", "a/x/1", "a/x/2", "a/y/1", "b/x/1"}))

		l.ask(0, "huge/x/1")
		l.Expect(l.news()).To(Equal([]string{"huge/x/2"}))
	})
}

func TestTicketsThatGrowCannotDeadlock(t *testing.T) {
	inLine(t, Limits{10, 10, 10}, func(l *line) {
		l.ask(5, "a/x/1", "a/x/2")
		l.ask(8, "a/x/1")
		l.ask(20, "b/x/1", "a/x/2")
		l.ask(30, "a/x/1")
		l.ask(0, "a/x/1")
		l.Expect(l.news()).To(Equal([]string{"a/x/1", "a/x/2", "a/x/1", "a/x/1", "a/x/2"}), "what has begun goes first")
	})
}

func TestACancelledTicketLeavesTheLine(t *testing.T) {
	inLine(t, Limits{}, func(l *line) {
		l.ask(1, "a/x/1")
		ctx, cancel := context.WithCancel(l.ctx)
		cancel()
		l.Expect(l.Ticket(Key{"b", "x"}).Resize(ctx, 1)).To(MatchError(context.Canceled))
		l.ask(0, "a/x/1")
		l.Expect(l.accounts).To(BeEmpty())
		l.Expect(l.Ticket(Key{}).Try(1)).To(BeTrue())
		l.Expect(l.Ticket(Key{}).Try(1)).To(BeFalse())
	})
}
