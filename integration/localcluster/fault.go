package localcluster

import (
	"context"
	"sync"
)

// Fault is a way in which a Repository or a Proxy misbehaves.
type Fault string

// The faults.
const (
	Healthy Fault = "healthy"
	// Down drops every connection.
	Down Fault = "down"
	// Hang accepts connections and answers nothing until the fault is changed.
	Hang Fault = "hang"
	// Throttle makes a Repository answer 429 Too Many Requests, and a Proxy pass data on late.
	Throttle Fault = "throttle"
)

// faultSwitch holds a Fault, and wakes those who hang on it.
type faultSwitch struct {
	mu      sync.Mutex
	fault   Fault
	changed chan struct{}
}

func newFaultSwitch() *faultSwitch { return &faultSwitch{fault: Healthy, changed: make(chan struct{})} }

func (s *faultSwitch) set(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.fault, s.changed = fault, make(chan struct{})
}

func (s *faultSwitch) get() (Fault, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fault, s.changed
}

// await blocks while the fault is Hang, and returns the one that follows. It returns Down if ctx ends first.
func (s *faultSwitch) await(ctx context.Context) Fault {
	for {
		fault, changed := s.get()
		if fault != Hang {
			return fault
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return Down
		}
	}
}
