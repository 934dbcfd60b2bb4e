// Package fair shares something scarce, such as memory or workers, between namespaces and their clusters.
package fair

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// Key says whose work it is.
type Key struct{ Namespace, Cluster string }

// Limits are how much may be held in all, by one namespace, and by one cluster.
type Limits struct{ Total, Namespace, Cluster int64 }

// Queue hands out amounts within its limits, and to one ticket at a time whatever it asks beyond them. That ticket never
// waits, so no amount is too large, and tickets that ask for more while they hold some cannot deadlock.
type Queue struct {
	limits [levels]int64

	mu       sync.Mutex
	accounts map[accountKey]*account
	waiting  []*Ticket
	beyond   *Ticket
	turns    uint64
}

// A ticket counts toward the total, its namespace and its cluster.
const levels = 3

type accountKey struct {
	level int
	Key
}

type account struct {
	used int64
	// holders is the number of tickets that hold something, and open that of those that hold or wait.
	holders, open int
	// turn is when it was last served, or began to wait.
	turn uint64
}

// New returns a Queue.
func New(l Limits) *Queue {
	return &Queue{limits: [levels]int64{l.Total, l.Namespace, l.Cluster}, accounts: map[accountKey]*account{}}
}

// Ticket is what one piece of work holds. Only one call at a time may use it.
type Ticket struct {
	queue *Queue
	keys  [levels]accountKey
	// accounts are set while it holds or waits.
	accounts [levels]*account
	// counted is size, or 0 while the ticket is beyond the limits.
	size, counted, wanted int64
	granted               chan struct{}
}

// Ticket returns one that holds nothing.
func (q *Queue) Ticket(key Key) *Ticket {
	return &Ticket{queue: q, keys: [levels]accountKey{{}, {1, Key{Namespace: key.Namespace}}, {2, key}}}
}

// Try is Resize if that need not wait, which it never must for less.
func (t *Ticket) Try(size int64) bool {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	defer t.close()
	return t.try(size)
}

// Resize waits until the ticket holds that much, or ctx ends. With 0 it gives up all.
func (t *Ticket) Resize(ctx context.Context, size int64) error {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	defer t.close()
	if t.try(size) {
		return nil
	}
	t.granted = make(chan struct{})
	q.waiting = append(q.waiting, t)
	q.mu.Unlock()
	select {
	case <-t.granted:
	case <-ctx.Done():
	}
	q.mu.Lock()
	if t.size == size {
		return nil
	}
	q.remove(t)
	return ctx.Err()
}

func (t *Ticket) try(size int64) bool {
	if t.open(); size == t.size {
		return true
	}
	if t.wanted = size; !t.grantable() {
		return false
	}
	t.grant()
	t.queue.serve()
	return true
}

func (t *Ticket) open() {
	if t.accounts[0] != nil {
		return
	}
	for i, key := range t.keys {
		if t.queue.accounts[key] == nil {
			t.queue.turns++
			t.queue.accounts[key] = &account{turn: t.queue.turns}
		}
		t.accounts[i] = t.queue.accounts[key]
		t.accounts[i].open++
	}
}

func (t *Ticket) close() {
	if t.size > 0 {
		return
	}
	for i, a := range t.accounts {
		if a.open--; a.open == 0 {
			delete(t.queue.accounts, t.keys[i])
		}
	}
	clear(t.accounts[:])
}

func (t *Ticket) fits() bool {
	for i, a := range t.accounts {
		if a.used-t.counted+t.wanted > t.queue.limits[i] {
			return false
		}
	}
	return true
}

func (t *Ticket) grantable() bool { return t.fits() || t.queue.beyond == nil || t.queue.beyond == t }

func (t *Ticket) grant() {
	q, counted := t.queue, t.wanted
	if !t.fits() {
		q.beyond, counted = t, 0
	} else if q.beyond == t {
		q.beyond = nil
	}
	q.turns++
	for _, a := range t.accounts {
		a.used += counted - t.counted
		a.holders += cmp.Compare(t.wanted, 0) - cmp.Compare(t.size, 0)
		a.turn = q.turns
	}
	t.size, t.counted = t.wanted, counted
}

// serve grants what can be granted. A small amount may pass a large one, which gets its turn beyond the limits.
func (q *Queue) serve() {
	for {
		var next *Ticket
		for _, t := range q.waiting {
			if t.grantable() && (next == nil || t.before(next)) {
				next = t
			}
		}
		if next == nil {
			return
		}
		q.remove(next)
		next.grant()
		close(next.granted)
	}
}

// before puts first the work that has begun, since it holds something while it waits. Then come the namespace, and
// within it the cluster, that has the least under way, and then the one whose turn it is.
func (t *Ticket) before(other *Ticket) bool {
	if t.size > 0 || other.size > 0 {
		return other.size == 0
	}
	for i, a := range t.accounts {
		if b := other.accounts[i]; a != b {
			return a.holders < b.holders || a.holders == b.holders && a.turn < b.turn
		}
	}
	return false
}

func (q *Queue) remove(t *Ticket) {
	i := slices.Index(q.waiting, t)
	q.waiting = slices.Delete(q.waiting, i, i+1)
}
