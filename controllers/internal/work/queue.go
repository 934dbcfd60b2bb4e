package work

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// reconcileTimeout keeps a request that hangs from taking a worker for ever.
const reconcileTimeout = 2 * time.Minute

type rateLimiter = workqueue.TypedRateLimiter[reconcile.Request]

// Queue is a controller's queue. It exists before the controller does, so that watches and goroutines can add to it.
type Queue struct {
	name  string
	queue priorityqueue.PriorityQueue[reconcile.Request]
}

// NewQueue returns a Queue that retries a failed reconcile when the limiter says.
func NewQueue(name string, limiter rateLimiter) Queue {
	return Queue{name, priorityqueue.New(name, func(o *priorityqueue.Opts[reconcile.Request]) { o.RateLimiter = limiter })}
}

// Add has the key reconciled, before those of a lower priority.
func (q Queue) Add(key types.NamespacedName, priority int) {
	q.queue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: key})
}

// AddAfter has the key reconciled after the delay, unless it is reconciled sooner.
func (q Queue) AddAfter(key types.NamespacedName, delay time.Duration) {
	q.queue.AddAfter(reconcile.Request{NamespacedName: key}, delay)
}

// Run runs a controller on the queue until ctx ends and its workers have returned. Logs name the key as kind.
// The manager cannot run it: each component has a leader election of its own.
func (q Queue) Run(ctx context.Context, r reconcile.Reconciler, workers int, log logr.Logger, kind string) error {
	c, err := controller.NewUnmanaged(q.name, controller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   reconcileTimeout,
		SkipNameValidation:      new(true),
		// A panic can leave a lock held or memory half updated, which only a restart puts right.
		RecoverPanic: new(false),
		NewQueue:     func(string, rateLimiter) workqueue.TypedRateLimitingInterface[reconcile.Request] { return q.queue },
		LogConstructor: func(request *reconcile.Request) logr.Logger {
			if request == nil {
				return log.V(1)
			}
			return log.WithValues(kind, request.String())
		},
	})
	if err != nil {
		return err
	}
	return c.Start(ctx)
}
