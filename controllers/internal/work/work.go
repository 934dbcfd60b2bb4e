// Package work runs and bounds what is too slow for a reconciler to wait for.
package work

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
)

// Group is the goroutines of one component.
type Group struct {
	ctx     context.Context
	running sync.WaitGroup
}

// NewGroup returns a Group whose goroutines are cancelled when ctx ends.
func NewGroup(ctx context.Context) *Group { return &Group{ctx: ctx} }

// Wait returns once all goroutines have.
func (g *Group) Wait() { g.running.Wait() }

// Job is a goroutine and the latest that it has published. A nil Job has published nothing.
type Job[T any] struct {
	cancel  context.CancelFunc
	changed func()

	mu    sync.Mutex
	value T
}

// Go starts a Job. It calls changed after each Publish.
func Go[T any](g *Group, first T, changed func(), run func(context.Context, *Job[T])) *Job[T] {
	ctx, cancel := context.WithCancel(g.ctx)
	j := &Job[T]{cancel: cancel, changed: changed, value: first}
	g.running.Go(func() {
		defer cancel()
		run(ctx, j)
	})
	return j
}

// Cancel asks the goroutine to end, and does not wait for it.
func (j *Job[T]) Cancel() {
	if j != nil {
		j.cancel()
	}
}

// Value returns the latest value.
func (j *Job[T]) Value() (value T) {
	if j == nil {
		return value
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.value
}

// Update changes the value, for whoever next asks.
func (j *Job[T]) Update(change func(*T)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.value)
}

// Publish changes the value and tells of it.
func (j *Job[T]) Publish(change func(*T)) {
	j.Update(change)
	j.changed()
}

// Recover turns a panic into an error, so that one chart cannot stop every App's deployer.
func Recover(do func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("internal error: %v\n%s", r, debug.Stack())
		}
	}()
	return do()
}
