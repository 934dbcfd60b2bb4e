package localcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
)

// Annotations of a pod template by which a chart steers the simulator. WorkloadChart sets them from its values.
const (
	// DelayAnnotation is how long after each write of its spec the workload turns ready, such as "1.5s".
	DelayAnnotation = "simulator.strata.dev/delay"
	// BrokenAnnotation, set to "true", keeps a workload from ever turning ready, and makes a Job fail.
	BrokenAnnotation = "simulator.strata.dev/broken"
)

// SimulatorUserAgent marks the requests of the simulator and the recorder.
const SimulatorUserAgent = "strata-simulator"

const simulatorWorkers = 8

// Simulator plays the part of nodes and workload controllers. It creates no Pods: it writes the status of
// Deployments, DaemonSets, StatefulSets and Jobs, once per generation unless it is told to hold or crash one.
//
// Its controls go by namespace and name, whatever the kind, and may be set before the workload exists.
// An empty name stands for all workloads of the namespace.
type Simulator struct {
	client metadata.Interface
	queue  workqueue.TypedRateLimitingInterface[objectKey]

	mu        sync.Mutex
	workloads map[objectKey]simulated
	controls  map[types.NamespacedName]control
	nodes     map[types.NamespacedName]int32
	delay     func(namespace, name string) time.Duration
}

type simulated struct {
	*object
	// due is when the current generation turns ready.
	due time.Time
	// finished is when a Job was seen to have ended.
	finished time.Time
}

type control struct {
	held bool
	// down is how many replicas are kept down.
	down int32
}

var free, held, crashed = control{}, control{held: true}, control{down: math.MaxInt32}

func newSimulator(client metadata.Interface) *Simulator {
	return &Simulator{
		client:    client,
		workloads: map[objectKey]simulated{},
		controls:  map[types.NamespacedName]control{},
		nodes:     map[types.NamespacedName]int32{},
		delay:     func(string, string) time.Duration { return 0 },
	}
}

// SetDelay says how long workloads without DelayAnnotation take to turn ready. The default is no time.
func (s *Simulator) SetDelay(delay func(namespace, name string) time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delay = delay
}

// Hold keeps a new or changed workload from turning ready. Replicas that are ready stay so.
func (s *Simulator) Hold(namespace, name string) { s.set(namespace, name, held) }

// Crash takes all of a workload's replicas down and keeps them down. A Job that has not ended fails.
func (s *Simulator) Crash(namespace, name string) { s.set(namespace, name, crashed) }

// Lose takes that many of a workload's replicas down and keeps them down.
func (s *Simulator) Lose(namespace, name string, replicas int32) {
	s.set(namespace, name, control{down: replicas})
}

// SetNodes says how many Pods the named DaemonSet wants. The default is 1, however many Nodes there are.
func (s *Simulator) SetNodes(namespace, name string, nodes int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nodes[types.NamespacedName{Namespace: namespace, Name: name}] = nodes
	s.queue.Add(objectKey{DaemonSet, namespace, name})
}

// Recover undoes Hold, Crash and Lose. With a name, it also exempts that workload from its namespace's control.
func (s *Simulator) Recover(namespace, name string) { s.set(namespace, name, free) }

func (s *Simulator) set(namespace, name string, c control) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.controls[types.NamespacedName{Namespace: namespace, Name: name}] = c
	for key := range s.workloads {
		if key.namespace == namespace && (name == "" || key.name == name) {
			s.queue.Add(key)
		}
	}
}

func (s *Simulator) observe(o *object, deleted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w, known := s.workloads[o.key()]
	if deleted {
		if known && w.UID == o.UID {
			delete(s.workloads, o.key())
		}
		return
	}
	if !known || w.UID != o.UID || w.Generation != o.Generation {
		delay, err := time.ParseDuration(o.template.Annotations[DelayAnnotation])
		if err != nil {
			delay = s.delay(o.Namespace, o.Name)
		}
		w = simulated{due: time.Now().Add(delay)}
	}
	if o.kind == Job && (o.ready || o.failed) && w.finished.IsZero() {
		w.finished = time.Now()
	}
	w.object = o
	s.workloads[o.key()] = w
	s.queue.Add(o.key())
}

// start runs the workers until ctx ends. It must precede the informers, whose first list fills the new queue.
func (s *Simulator) start(ctx context.Context, running *sync.WaitGroup) {
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[objectKey](10*time.Millisecond, time.Second)
	queue := workqueue.NewTypedRateLimitingQueue(limiter)
	context.AfterFunc(ctx, queue.ShutDown)
	s.mu.Lock()
	s.queue = queue
	s.mu.Unlock()
	for range simulatorWorkers {
		running.Go(func() { s.work(ctx) })
	}
}

func (s *Simulator) work(ctx context.Context) {
	for {
		key, stopped := s.queue.Get()
		if stopped {
			return
		}
		// After a conflict, the watch brings the newer object.
		if err := s.step(ctx, key); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			s.queue.AddRateLimited(key)
		} else {
			s.queue.Forget(key)
		}
		s.queue.Done(key)
	}
}

func (s *Simulator) lookUp(key objectKey) (simulated, control, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, own := s.controls[types.NamespacedName{Namespace: key.namespace, Name: key.name}]
	if !own {
		c = s.controls[types.NamespacedName{Namespace: key.namespace}]
	}
	w, known := s.workloads[key]
	return w, c, known
}

// wanted returns how many replicas the workload should have.
func (s *Simulator) wanted(o *object) int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if nodes, set := s.nodes[types.NamespacedName{Namespace: o.Namespace, Name: o.Name}]; set && o.kind == DaemonSet {
		return nodes
	}
	return o.replicas
}

func (s *Simulator) step(ctx context.Context, key objectKey) error {
	w, c, known := s.lookUp(key)
	switch {
	case !known:
		return nil
	case w.kind == Job:
		return s.stepJob(ctx, w, c)
	}

	wanted := s.wanted(w.object)
	ready := wanted
	switch {
	case w.broken():
		ready = 0
	case c.down > 0:
		ready = max(0, wanted-c.down)
	case w.ready && w.replicas == wanted:
		return nil
	case c == held:
		// A rollout keeps old replicas, so it must show as unfinished even if they all are ready.
		if w.observedGeneration != w.Generation && w.readyReplicas >= w.replicas {
			return nil
		}
		ready = min(w.readyReplicas, wanted)
	case s.postponed(key, w.due):
		return nil
	}
	if w.observedGeneration == w.Generation && w.readyReplicas == ready && w.replicas == wanted {
		return nil
	}
	return s.patchStatus(ctx, w.object, replicaStatus(w.object, wanted, ready))
}

func (s *Simulator) stepJob(ctx context.Context, w simulated, c control) error {
	if !w.finished.IsZero() {
		if w.ttl == nil || s.postponed(w.key(), w.finished.Add(time.Duration(*w.ttl)*time.Second)) {
			return nil
		}
		return s.client.Resource(resources[Job]).Namespace(w.Namespace).
			Delete(ctx, w.Name, *metav1.NewPreconditionDeleteOptions(string(w.UID)))
	}
	if c == held || s.postponed(w.key(), w.due) {
		return nil
	}
	return s.patchStatus(ctx, w.object, jobStatus(w.object, c != crashed && !w.broken()))
}

func (o *object) broken() bool { return o.template.Annotations[BrokenAnnotation] == "true" }

// postponed reports whether the time has yet to come, and if so looks at the workload again then.
func (s *Simulator) postponed(key objectKey, until time.Time) bool {
	left := time.Until(until)
	if left > 0 {
		s.queue.AddAfter(key, left)
	}
	return left > 0
}

func (s *Simulator) patchStatus(ctx context.Context, o *object, status fields) error {
	patch, err := json.Marshal(fields{"metadata": fields{"resourceVersion": o.ResourceVersion}, "status": status})
	if err != nil {
		return fmt.Errorf("encoding a status: %w", err)
	}
	_, err = s.client.Resource(resources[o.kind]).Namespace(o.Namespace).
		Patch(ctx, o.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
