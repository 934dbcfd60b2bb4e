// Package memory makes work queue for the memory that it needs. Work carries its share in its context, since only the
// code that reads a record or a manifest learns how large that is. In a context without a share, nothing waits.
package memory

import (
	"context"
	"runtime"
	"sync"

	"strata.dev/strata/internal/fair"
)

// small is the size up to which work does not queue for memory. Large work that hangs on a dead cluster keeps its
// memory, and must not stop all other work.
const small = 512 << 10

// Budget admits small work by its number, and large work by its size.
type Budget struct {
	places fair.Places
	bytes  *fair.Queue
}

// NewBudget returns a Budget of that many bytes. One piece of work at a time may go beyond them.
func NewBudget(bytes int64) *Budget {
	return &Budget{
		places: fair.NewPlaces(4 * runtime.GOMAXPROCS(0)),
		bytes:  fair.New(fair.Limits{Total: bytes, Namespace: bytes * 3 / 4, Cluster: bytes / 2}),
	}
}

// share is what one piece of work holds.
type share struct {
	places fair.Places
	key    fair.Key

	mu    sync.Mutex
	bytes *fair.Ticket
	parts map[*part]int64
	// leavePlace may be called many times.
	leavePlace func()
}

// part is one of the things that a share holds.
type part struct{ share *share }

type contextKey struct{}

// With returns a context that has a new share, which holds nothing yet, and its Release. Work that holds a share must not
// wait for another share of the same Budget.
func (b *Budget) With(ctx context.Context, key fair.Key) (_ context.Context, release func()) {
	ctx = context.WithValue(ctx, contextKey{}, &share{places: b.places, key: key, bytes: b.bytes.Ticket(key), parts: map[*part]int64{}, leavePlace: func() {}})
	return ctx, func() { Release(ctx) }
}

// Begin is With and Admit.
func (b *Budget) Begin(ctx context.Context, key fair.Key) (_ context.Context, release func()) {
	ctx, release = b.With(ctx, key)
	Admit(ctx)
	return ctx, release
}

// Admit waits for the work's turn to begin. It also returns when ctx ends, which the caller's next request will notice.
func Admit(ctx context.Context) {
	locked(shareOf(ctx), func(s *share) {
		s.leavePlace()
		s.leavePlace = s.places.Take(ctx, s.key)
	})
}

// Release gives up all that the work holds, because it has ended or begins to wait. It may reserve again afterwards.
func Release(ctx context.Context) {
	locked(shareOf(ctx), func(s *share) {
		clear(s.parts)
		s.leavePlace()
		s.bytes.Try(0)
	})
}

// Reserve waits until the work may take that much more. free gives it back before Release would.
func Reserve(ctx context.Context, size int64) (free func(), _ error) {
	p := &part{shareOf(ctx)}
	return p.free, p.resize(ctx, size)
}

// Load is Reserve where the size is not known before something has been read. It reserves the guess first. If it must
// wait for the rest, it drops what was read and reads it again afterwards, since any number may be waiting.
func Load[T any](ctx context.Context, guess int64, read func() (_ T, size int64, _ error)) (_ T, free func(), _ error) {
	p := &part{shareOf(ctx)}
	for {
		var value T
		err := p.resize(ctx, guess)
		if err == nil {
			value, guess, err = read()
		}
		if err != nil {
			p.free()
			return value, p.free, err
		}
		if p.try(guess) {
			return value, p.free, nil
		}
		guess += guess / 8 // It may have grown by then.
	}
}

// Turn returns whose work it is.
func Turn(ctx context.Context) (key fair.Key) {
	if s := shareOf(ctx); s != nil {
		key = s.key
	}
	return key
}

func shareOf(ctx context.Context) *share {
	s, _ := ctx.Value(contextKey{}).(*share)
	return s
}

func locked(s *share, do func(*share)) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		do(s)
	}
}

func (p *part) free() { p.try(0) }

func (p *part) try(size int64) bool {
	ok := true
	locked(p.share, func(s *share) {
		if ok = s.bytes.Try(p.totalWith(size)); ok {
			s.parts[p] = size
		}
	})
	return ok
}

func (p *part) resize(ctx context.Context, size int64) (err error) {
	locked(p.share, func(s *share) {
		total := p.totalWith(size)
		if total > 0 {
			s.leavePlace() // Large work may wait long, and is bounded by its size.
		}
		if err = s.bytes.Resize(ctx, total); err == nil {
			s.parts[p] = size
		}
	})
	return err
}

// totalWith returns what the share must hold once the part has that size.
func (p *part) totalWith(size int64) int64 {
	for other, held := range p.share.parts {
		if other != p {
			size += held
		}
	}
	if size <= small {
		return 0
	}
	return size
}
