package catalog

import (
	"container/list"
	"context"
	"sync"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

const (
	// loadTimeout ends a download that trickles.
	loadTimeout = 5 * time.Minute
	// slotSize is charged for every key, so that failures are bounded too.
	slotSize = 2048
)

type sized interface{ size() int }

// memo remembers the outcome of loads by key, within a budget of bytes, and runs one load per key at a time.
type memo[V sized] struct {
	budget int
	// pause separates two loads of one key. A load that takes longer earns costFactor times its own duration,
	// up to maxPause.
	pause, maxPause time.Duration
	costFactor      int

	mu    sync.Mutex
	used  int
	slots map[string]*slot[V]
	// idle holds the slots that have no load running, the most recently used first.
	idle list.List
}

type slot[V sized] struct {
	key   string
	place *list.Element
	size  int

	value    V
	hasValue bool
	// asOf is when the load of value began.
	asOf time.Time
	// err is the latest load's. An outage leaves value in place.
	err error
	// next is the earliest time for another load.
	next    time.Time
	loading *load[V]
}

type load[V sized] struct {
	began time.Time
	done  chan struct{}
	value V
	err   error
}

// need says which remembered value will do.
type need struct {
	// since is the time at or after which the value must have been loaded, as far as the rate limit allows.
	since time.Time
	// patience, if set, accepts an older value when the repository is down or takes longer than this.
	patience time.Duration
}

// loadFunc returns a key's value. It is given the previous value, or the zero one.
type loadFunc[V sized] func(ctx context.Context, previous V) (V, error)

func newMemo[V sized](budget int, pause time.Duration) *memo[V] {
	return &memo[V]{budget: budget, pause: pause, maxPause: 30 * time.Second, costFactor: 4, slots: map[string]*slot[V]{}}
}

func (m *memo[V]) peek(key string) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.slots[key]; s != nil {
		return s.value, s.hasValue
	}
	var none V
	return none, false
}

func (m *memo[V]) get(ctx context.Context, key string, need need, fill loadFunc[V]) (V, error) {
	for {
		known := m.consult(key, need, fill)
		tolerant := known.hasValue && need.patience > 0
		switch {
		case known.hasValue && !known.asOf.Before(need.since):
			return known.value, nil
		case known.loading != nil:
			value, settled, err := known.await(ctx, need, tolerant)
			if settled {
				return value, err
			}
		case known.err != nil && !tolerant:
			return known.value, known.err
		case tolerant || time.Until(known.next) > m.pause:
			return known.value, nil
		default:
			// Waiting out a short pause spares a version that was published a moment ago a false "not found".
			select {
			case <-time.After(time.Until(known.next)):
			case <-ctx.Done():
				return known.value, ctx.Err()
			}
		}
	}
}

// await waits for the slot's load. Its result settles nothing if it began before the time that is needed.
func (s slot[V]) await(ctx context.Context, need need, tolerant bool) (value V, settled bool, err error) {
	var impatient <-chan time.Time
	if tolerant {
		impatient = time.After(time.Until(s.loading.began.Add(need.patience)))
	}
	select {
	case <-ctx.Done():
		return value, true, ctx.Err()
	case <-impatient:
		return s.value, true, nil
	case <-s.loading.done:
	}
	if tolerant && isDown(s.loading.err) {
		return s.value, true, nil
	}
	return s.loading.value, s.loading.err != nil || !s.loading.began.Before(need.since), s.loading.err
}

// consult returns a copy of the key's slot, after starting a load if one is needed and allowed.
func (m *memo[V]) consult(key string, need need, fill loadFunc[V]) slot[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.slots[key]
	if s == nil {
		s = &slot[V]{key: key}
		m.slots[key] = s
	}
	now := time.Now()
	switch {
	case s.loading != nil:
	case s.hasValue && !s.asOf.Before(need.since), now.Before(s.next):
		m.idle.MoveToFront(s.place)
	default:
		if s.place != nil {
			m.idle.Remove(s.place)
		}
		s.loading = &load[V]{began: now, done: make(chan struct{})}
		go m.run(s, s.loading, s.value, fill)
	}
	return *s
}

// run belongs to no caller: one that gives up must not fail the others.
func (m *memo[V]) run(s *slot[V], l *load[V], previous V, fill loadFunc[V]) {
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	defer func() {
		// Parsers run here on what strangers wrote, out of reach of the reconciler's recovery.
		if cause := recover(); cause != nil {
			l.err = invalid(appv1.ReleaseChartPullFailed, "the repository's answer cannot be read: %v", cause)
		}
		m.store(s, l)
		close(l.done)
	}()
	l.value, l.err = fill(ctx, previous)
}

func (m *memo[V]) store(s *slot[V], l *load[V]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	pause := m.pause
	if took := time.Since(l.began); took > m.pause && !isDown(l.err) && !isMissing(l.err) {
		// An App that asks for a missing version must not keep the process parsing a huge index.
		pause = min(took*time.Duration(m.costFactor), m.maxPause)
	}
	s.loading, s.err, s.next = nil, l.err, time.Now().Add(pause)
	if l.err == nil {
		s.value, s.hasValue, s.asOf = l.value, true, l.began
	} else if !isDown(l.err) {
		var none V
		s.value, s.hasValue = none, false
	}
	m.account(s)
}

// offer stores a value that was loaded under another key, unless this key is in use.
func (m *memo[V]) offer(key string, value V, asOf time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.slots[key] == nil {
		m.slots[key] = &slot[V]{key: key, value: value, hasValue: true, asOf: asOf}
		m.account(m.slots[key])
	}
}

// account makes a slot idle, and evicts others until the budget is kept.
func (m *memo[V]) account(s *slot[V]) {
	m.used -= s.size
	s.size = slotSize
	if s.hasValue {
		s.size += s.value.size()
	}
	m.used += s.size
	s.place = m.idle.PushFront(s)
	for m.used > m.budget && m.idle.Len() > 1 {
		oldest, _ := m.idle.Remove(m.idle.Back()).(*slot[V])
		m.used -= oldest.size
		delete(m.slots, oldest.key)
	}
}
