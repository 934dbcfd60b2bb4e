package catalog

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

const (
	// loadTimeout ends a download that trickles.
	loadTimeout = 5 * time.Minute
	// slotSize is charged for every key, so that failures are bounded too.
	slotSize = 2048
)

type sized interface{ size() int }

// memo caches the outcome of loads by key, within a budget of bytes, and runs one load per key at a time.
type memo[V sized] struct {
	budget int
	// pause separates two loads of one key. After a load that took longer, the pause is costFactor times that
	// load's duration, up to maxPause.
	pause, maxPause time.Duration
	costFactor      int

	mu    sync.Mutex
	used  int
	slots *simplelru.LRU[string, slot[V]]
	loads singleflight.Group
}

type slot[V sized] struct {
	value    V
	hasValue bool
	// asOf is when the load of value began.
	asOf time.Time
	// err is the latest load's. An outage leaves value in place.
	err error
	// next is the earliest time for another load.
	next time.Time
	// reloadingSince is set while a load that will replace value is running.
	reloadingSince time.Time
}

func (s slot[V]) size() int {
	if s.hasValue {
		return slotSize + s.value.size()
	}
	return slotSize
}

func (s slot[V]) loadedSince(t time.Time) bool { return s.hasValue && !s.asOf.Before(t) }

// freshness says which cached value will do.
type freshness struct {
	// since is the time at or after which the value must have been loaded, as far as the rate limit allows.
	since time.Time
	// staleAfter, if set, accepts an older value when the repository is down or takes longer than this.
	staleAfter time.Duration
}

// loadFunc returns a key's value. It is given the previous value, or the zero one.
type loadFunc[V sized] func(ctx context.Context, previous V) (V, error)

func newMemo[V sized](budget int, pause time.Duration) *memo[V] {
	m := &memo[V]{budget: budget, pause: pause, maxPause: 30 * time.Second, costFactor: 4}
	// The LRU can only count entries, so put evicts by bytes. NewLRU fails only on a size below 1.
	m.slots, _ = simplelru.NewLRU(math.MaxInt, func(_ string, evicted slot[V]) { m.used -= evicted.size() })
	return m
}

func (m *memo[V]) peek(key string) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, _ := m.slots.Peek(key)
	return s.value, s.hasValue
}

func (m *memo[V]) get(ctx context.Context, key string, want freshness, fill loadFunc[V]) (V, error) {
	for {
		cached, loading := m.lookUp(key, want.since, fill)
		acceptStale := cached.hasValue && want.staleAfter > 0
		var tooSlow, pauseOver <-chan time.Time
		switch {
		case loading != nil && acceptStale:
			tooSlow = time.After(time.Until(cached.reloadingSince.Add(want.staleAfter)))
		case loading != nil:
		case cached.loadedSince(want.since), acceptStale:
			return cached.value, nil
		case cached.err != nil, time.Until(cached.next) > m.pause:
			return cached.value, cached.err
		default:
			// Waiting out a short pause spares a version that was published a moment ago a false "not found".
			pauseOver = time.After(time.Until(cached.next))
		}
		select {
		case <-ctx.Done():
			return cached.value, ctx.Err()
		case <-tooSlow:
			return cached.value, nil
		case <-pauseOver:
		case result := <-loading:
			if acceptStale && isDown(result.Err) {
				return cached.value, nil
			}
			// A load that began too early may have missed what the caller is looking for, so another must follow.
			if loaded := result.Val.(slot[V]); result.Err != nil || loaded.loadedSince(want.since) {
				return loaded.value, result.Err
			}
		}
	}
}

// lookUp returns the key's slot. If that is too old and its pause is over, it also starts or joins a load.
func (m *memo[V]) lookUp(key string, since time.Time, fill loadFunc[V]) (slot[V], <-chan singleflight.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, _ := m.slots.Get(key)
	now := time.Now()
	if s.loadedSince(since) || now.Before(s.next) {
		return s, nil
	}
	if s.hasValue && s.reloadingSince.IsZero() {
		s.reloadingSince = now
		m.put(key, s)
	}
	return s, m.loads.DoChan(key, func() (any, error) {
		value, err := load(fill, s.value)
		return m.store(key, s, now, value, err), err
	})
}

// load takes no caller's context: one that gives up must not fail the others.
func load[V sized](fill loadFunc[V], previous V) (value V, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	defer func() {
		// Parsers run here on untrusted input, and singleflight would end the process with their panic.
		if cause := recover(); cause != nil {
			err = invalid(appv1.ReleaseChartPullFailed, "the repository's answer cannot be read: %v", cause)
		}
	}()
	return fill(ctx, previous)
}

// store records the outcome of a load.
func (m *memo[V]) store(key string, previous slot[V], began time.Time, value V, err error) slot[V] {
	pause := m.pause
	if took := time.Since(began); took > m.pause && !isDown(err) && !isMissing(err) {
		// An App that asks for a missing version must not keep the process parsing a huge index.
		pause = min(took*time.Duration(m.costFactor), m.maxPause)
	}
	s := slot[V]{err: err, next: time.Now().Add(pause)}
	if err == nil {
		s.value, s.hasValue, s.asOf = value, true, began
	} else if isDown(err) {
		s.value, s.hasValue, s.asOf = previous.value, previous.hasValue, previous.asOf
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// A caller that finds the new slot too old must start a load, and not join this one as it ends.
	m.loads.Forget(key)
	m.put(key, s)
	return s
}

// offer stores a value that was loaded under another key, unless this key has a slot.
func (m *memo[V]) offer(key string, value V, asOf time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.slots.Contains(key) {
		m.put(key, slot[V]{value: value, hasValue: true, asOf: asOf})
	}
}

// put stores a slot, and evicts others until the budget is kept.
func (m *memo[V]) put(key string, s slot[V]) {
	m.slots.Remove(key) // Add would replace the old slot without giving its bytes back.
	m.slots.Add(key, s)
	for m.used += s.size(); m.used > m.budget && m.slots.Len() > 1; {
		m.slots.RemoveOldest()
	}
}
