package render

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"strata.dev/strata/internal/fair"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/patches"
)

// Any worker may spend this much on a render, which is several times what the largest common charts need. Only one render
// at a time gets more, up to the Limits. So the workers together stay within Memory plus ordinaryMemory, and however
// many templates run away, one worker is left for the others.
const (
	ordinaryTime   = 3 * time.Second
	ordinaryMemory = 128 << 20
)

var errSlow = errors.New("another slow render is under way")

// call is a request on its way through the pool.
type call struct {
	*Pool
	Job
	request request
	cluster *rest.Config
	// costly is held from when the call has turned out to be costly. Whoever has made the call gives it up.
	costly *fair.Ticket
	// needless, unless it is nil, is asked once a worker is free. take gets the result before the worker is given up.
	needless func() bool
	take     func(*result)
}

func (p *Pool) newCall(ctx context.Context, job Job, r request, take func(*result)) *call {
	r.Digest, r.Values, r.MaxDecoded = job.Chart.Digest, job.Values, p.limits.Memory/8
	return &call{Pool: p, Job: job, request: r, costly: p.costlyPlace.Ticket(memory.Turn(ctx)), take: take}
}

// run carries out the request in an ordinary worker if it can, and otherwise again as the one costly render.
func (c *call) run(ctx context.Context) error {
	for limit := min(ordinaryMemory, c.limits.Memory); ; {
		switch err := c.runWith(ctx, limit); {
		case errors.Is(err, errEndedIdle):
			continue
		case errors.Is(err, errMemory) && limit == c.limits.Memory:
			return fmt.Errorf("rendering the chart was stopped at the limit --render-memory=%s", quantity(limit))
		case errors.Is(err, errMemory):
			limit = c.limits.Memory
		case !errors.Is(err, errSlow):
			return err
		}
		if !c.costly.Try(1) {
			c.Waiting("its turn to render: charts that take long or much memory are rendered one at a time")
			if err := c.costly.Resize(ctx, 1); err != nil {
				return err
			}
		}
	}
}

func (c *call) runWith(ctx context.Context, limit int64) (err error) {
	// A large worker takes the places of all others but one.
	large, places := limit > ordinaryMemory, 1
	if large {
		places = c.size - 1
	}
	for range places {
		place := c.places.Ticket(memory.Turn(ctx))
		if err := place.Resize(ctx, 1); err != nil {
			return err
		}
		defer place.Try(0)
	}
	if c.needless != nil && c.needless() {
		return nil
	}
	var worker *process
	if large {
		c.dismiss(places)
	} else {
		worker = c.reuse()
	}
	if worker == nil {
		if worker, err = start(limit); err != nil {
			return err
		}
	}

	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { cancel(c.watch(ctx)) })
	done, err := worker.do(ctx, c)
	cancel(nil)
	watching.Wait()
	if err != nil {
		return err
	}
	if large || done.Outgrown {
		worker.stop()
	} else {
		c.keep(worker)
	}
	switch {
	case done.InvalidManifest:
		return fmt.Errorf("%w: %s", ErrManifest, done.Error)
	case done.BadPatch:
		return &patches.Error{Message: done.Error}
	case done.Error != "":
		return errors.New(done.Error)
	}
	c.take(done)
	return nil
}

// watch returns why a render must end, unless ctx ends first.
func (c *call) watch(ctx context.Context) error {
	for slow, timeout := time.After(ordinaryTime), time.After(c.limits.Timeout); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-timeout:
			return fmt.Errorf("rendering the chart was stopped at the limit --render-timeout=%s", c.limits.Timeout)
		case <-slow:
			if !c.costly.Try(1) {
				return errSlow
			}
		}
	}
}
