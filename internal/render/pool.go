// Package render runs what a chart's author controls, which is its templates, its subcharts' values and its YAML, in
// worker processes of this binary. Go can neither stop a goroutine nor limit its memory.
package render

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/fair"
	"strata.dev/strata/pkg/catalog"
)

// Limits end a render.
type Limits struct {
	Timeout time.Duration
	// Memory is in bytes.
	Memory int64
}

// DefaultLimits are those of the controller's flags.
var DefaultLimits = Limits{Timeout: 30 * time.Second, Memory: 512 << 20}

// Pool is a few workers, which are started when they are needed, and reused. A nil Pool is a shared one with DefaultLimits.
type Pool struct {
	limits Limits
	size   int
	// places has one for each worker, and costlyPlace one for the render that may take more than is ordinary.
	places, costlyPlace *fair.Queue
	known               knownCharts

	mu     sync.Mutex
	idle   []*process
	closed bool
}

var shared = NewPool(Limits{})

// NewPool returns a Pool. A limit that is 0 is the default.
func NewPool(l Limits) *Pool {
	l = Limits{cmp.Or(l.Timeout, DefaultLimits.Timeout), cmp.Or(l.Memory, DefaultLimits.Memory)}
	size := max(min(runtime.GOMAXPROCS(0), int(l.Memory/ordinaryMemory)), 2)
	others := int64(size - 1) // A queue admits one beyond its limits.
	return &Pool{limits: l, size: size, places: fair.New(fair.Limits{Total: others, Namespace: others, Cluster: others}), costlyPlace: fair.New(fair.Limits{})}
}

// Start starts a worker ahead of the first render, and stops the workers once ctx ends.
func (p *Pool) Start(ctx context.Context) error {
	first, err := start(min(ordinaryMemory, p.limits.Memory))
	if err != nil {
		return err
	}
	p.keep(first)
	<-ctx.Done()
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.dismiss(p.size)
	return nil
}

// Job is a chart to work on. It takes the turn of its context's share of memory.
type Job struct {
	Chart *catalog.Chart
	// Values are JSON.
	Values []byte
	// Patches are applied to what is rendered.
	Patches []appv1.Patch
	// Floats passes whole numbers as Flux does.
	Floats bool
	// Waiting is called before the job waits for other slow or large ones, which can take minutes.
	Waiting func(what string)
}

// reuse returns the worker that was used last, which has the likeliest charts, or nil.
func (p *Pool) reuse() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	last := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return last
}

func (p *Pool) keep(worker *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		worker.stop()
		return
	}
	worker.wasIdle, p.idle = true, append(p.idle, worker)
}

// dismiss stops that many idle workers, as far as there are any.
func (p *Pool) dismiss(count int) {
	for range count {
		if worker := p.reuse(); worker != nil {
			worker.stop()
		}
	}
}

func quantity(bytes int64) string { return resource.NewQuantity(bytes, resource.BinarySI).String() }
