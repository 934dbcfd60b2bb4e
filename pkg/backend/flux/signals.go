package flux

import (
	"sync"
)

// signals wakes operations when the objects that they wait for change.
type signals struct {
	mu      sync.Mutex
	waiters map[objectID]map[chan struct{}]struct{}
}

// subscribe returns a channel that holds a token whenever one of the objects has changed since it was last read.
func (s *signals) subscribe(ids ...objectID) (changed <-chan struct{}, cancel func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiter := make(chan struct{}, 1)
	if s.waiters == nil {
		s.waiters = map[objectID]map[chan struct{}]struct{}{}
	}
	for _, id := range ids {
		if s.waiters[id] == nil {
			s.waiters[id] = map[chan struct{}]struct{}{}
		}
		s.waiters[id][waiter] = struct{}{}
	}
	return waiter, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, id := range ids {
			delete(s.waiters[id], waiter)
			if len(s.waiters[id]) == 0 {
				delete(s.waiters, id)
			}
		}
	}
}

func (s *signals) notify(id objectID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for waiter := range s.waiters[id] {
		signal(waiter)
	}
}

func (s *signals) notifyAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, waiters := range s.waiters {
		for waiter := range waiters {
			signal(waiter)
		}
	}
}

func signal(waiter chan<- struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}
