package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/target"
)

const concurrentReads = 16

// NotReadyError says that a wait ended with its context.
type NotReadyError struct {
	// Problem names the first object that was not ready.
	Problem string
	// Objects are those that were not ready. Pass them to Wait to learn when they are.
	Objects []Object
	// Err is the context's error.
	Err error
}

func (e *NotReadyError) Error() string {
	if errors.Is(e.Err, context.DeadlineExceeded) {
		return "timed out: " + e.Problem
	}
	return "interrupted: " + e.Problem
}

func (e *NotReadyError) Unwrap() error { return e.Err }

// FailedError says that a wait ended because a Job or a Pod has failed, an object was deleted before its time,
// or a health check says that its object has failed.
type FailedError struct {
	Problem string
	// Objects are those that were not ready, the failed one among them.
	Objects []Object
}

func (e *FailedError) Error() string { return e.Problem }

// Check reads the objects once, and describes the first that is not ready. It returns "" if all are.
// A Job must be complete, or gone unless it is expected.
func Check(ctx context.Context, c *target.Client, objects []Object) (string, error) {
	for _, o := range objects {
		if !o.hasReadiness() {
			continue
		}
		u, err := Get(ctx, c, o)
		if err != nil {
			return "", err
		}
		if r := readiness(o)(u); r.problem != "" {
			return r.problem, nil
		}
	}
	return "", nil
}

// Wait returns once the objects are ready. It outlasts a cluster that is unreachable for a while, and fails
// only with a *FailedError, on missing rights, or with a *NotReadyError when the context ends.
// Unless it is nil, waiting is called on the caller's goroutine with each new thing that is waited for.
func Wait(ctx context.Context, c *target.Client, objects []Object, waiting func(what string)) error {
	var trackers []*tracker
	for _, o := range objects {
		if o.hasReadiness() {
			trackers = append(trackers, &tracker{Object: o, check: arrival(ctx, c, o), result: unread(o)})
		}
	}
	return await(ctx, c, trackers, waiting)
}

// WaitApplied is WaitFrom for objects as the server returned them from a write, judged by their kinds alone.
func WaitApplied(ctx context.Context, c *target.Client, applied []*unstructured.Unstructured, waiting func(what string)) error {
	seen := make([]Seen, len(applied))
	for i, u := range applied {
		seen[i] = Seen{ObjectOf(u, ""), u}
	}
	_, err := WaitFrom(ctx, c, seen, waiting)
	return err
}

// Seen is an object, and the state in which it has just been read or written. Live is nil if it does not exist.
type Seen struct {
	Object
	Live *unstructured.Unstructured
}

// WaitFrom is Wait for objects whose state is known, and returns once all are ready at one time. If they are to begin
// with, it costs no request. Otherwise it watches those that are not, and then reads the others again: a custom resource
// looks ready until its operator has seen it. respecified says that someone has changed the spec of one meanwhile.
// A CRD is ready only once discovery lists it, since that is where the next chart will look.
func WaitFrom(ctx context.Context, c *target.Client, objects []Seen, waiting func(what string)) (respecified bool, _ error) {
	var kinds []schema.GroupVersionKind
	var trackers []*tracker
	var generations []int64
	for _, o := range objects {
		if !o.hasReadiness() {
			continue
		}
		t := &tracker{Object: o.Object, check: lasting(o.Object, arrival(ctx, c, o.Object))}
		t.startFrom(o.Live)
		trackers, generations = append(trackers, t), append(generations, t.generation)
		if o.Live != nil {
			kinds = append(kinds, definedKinds(o.Live)...)
		}
	}
	for slices.ContainsFunc(trackers, (*tracker).pending) {
		pending := slices.DeleteFunc(slices.Clone(trackers), func(t *tracker) bool { return !t.pending() })
		if err := await(ctx, c, pending, waiting); err != nil {
			return false, err
		}
		// One watch can lag behind another, so the word of several does not show that their objects were ready together.
		oneWatch := !slices.ContainsFunc(pending, func(t *tracker) bool { return t.GVK != pending[0].GVK || t.Namespace != pending[0].Namespace })
		readAgain(ctx, c, slices.DeleteFunc(slices.Clone(trackers), func(t *tracker) bool {
			return t.result.final || t.staysReady() || oneWatch && slices.Contains(pending, t)
		}))
	}
	respecified = !slices.EqualFunc(trackers, generations, func(t *tracker, first int64) bool { return t.generation == first })
	return respecified, awaitDiscovery(ctx, c, kinds, waiting)
}

// readAgain leaves an object that it cannot read to a watch, which knows what to do about each error.
func readAgain(ctx context.Context, c *target.Client, trackers []*tracker) {
	var reads errgroup.Group
	reads.SetLimit(concurrentReads)
	for _, t := range trackers {
		reads.Go(func() error {
			if u, err := Get(ctx, c, t.Object); err != nil {
				t.result, t.resourceVersion = unread(t.Object), ""
			} else {
				t.startFrom(u)
			}
			return nil
		})
	}
	_ = reads.Wait()
}

// WaitHooks is WaitApplied for a hook's objects: Jobs and Pods must run to their end, and CRDs be served.
func WaitHooks(ctx context.Context, c *target.Client, applied []*unstructured.Unstructured, waiting func(what string)) error {
	var trackers []*tracker
	var kinds []schema.GroupVersionKind
	for _, u := range applied {
		switch o := ObjectOf(u, ""); o.GVK.GroupKind() {
		case jobKind, crdKind:
			trackers = appendPending(trackers, o, readiness(o), u)
			kinds = append(kinds, definedKinds(u)...)
		case podKind:
			trackers = appendPending(trackers, o, termination(o), u)
		}
	}
	if err := await(ctx, c, trackers, waiting); err != nil {
		return err
	}
	return awaitDiscovery(ctx, c, kinds, waiting)
}

// WaitGone is like Wait, and returns once the objects do not exist. Apps are not waited for.
func WaitGone(ctx context.Context, c *target.Client, objects []Object, waiting func(what string)) error {
	var trackers []*tracker
	for _, o := range objects {
		if o.IsApp() || o.Name == "" {
			continue
		}
		// Most objects go at once, and a get needs no right to list or watch.
		u, err := Get(ctx, c, o)
		if err != nil {
			return err
		}
		trackers = appendPending(trackers, o, absence(o), u)
	}
	return await(ctx, c, trackers, waiting)
}

func unread(o Object) result { return result{problem: o.String() + " has not been read yet"} }

// appendPending adds a tracker for the object, unless its known state passes the check.
func appendPending(trackers []*tracker, o Object, check checker, u *unstructured.Unstructured) []*tracker {
	t := &tracker{Object: o, check: check}
	if t.startFrom(u); !t.pending() {
		return trackers
	}
	return append(trackers, t)
}

// await returns when no tracker has a problem.
func await(ctx context.Context, c *target.Client, trackers []*tracker, waiting func(string)) error {
	states := make([]update, len(trackers))
	for i, t := range trackers {
		states[i].result = t.result
	}
	if i := slices.IndexFunc(states, func(u update) bool { return u.result.final }); i >= 0 {
		return &FailedError{states[i].result.problem, unready(trackers, states)}
	}
	updates, stop := followAll(ctx, c, trackers)
	defer stop()
	reported, sawOutage := "", false
	for {
		first := slices.IndexFunc(states, func(u update) bool { return u.result.problem != "" })
		if first < 0 {
			return nil
		}
		problem := states[first].result.problem
		if waiting != nil && problem != reported {
			reported = problem
			waiting(problem)
		}
		select {
		case u := <-updates:
			// Forbidden ends the wait only before any outage: a restarted server refuses everyone until it has loaded its roles.
			sawOutage = sawOutage || u.err != nil && !apierrors.IsForbidden(u.err)
			if apierrors.IsForbidden(u.err) && !sawOutage {
				return u.err
			}
			if u.err != nil && u.result.problem == "" {
				u.result.problem = trackers[u.index].String() + " cannot be watched" // It was ready, but may not be now.
			}
			if states[u.index] = u; u.result.final && u.result.problem != "" {
				return &FailedError{u.result.problem, unready(trackers, states)}
			}
		case <-ctx.Done():
			return notReady(ctx.Err(), trackers, states, first)
		}
	}
}

func notReady(cause error, trackers []*tracker, states []update, first int) error {
	err := &NotReadyError{Problem: states[first].result.problem, Objects: unready(trackers, states), Err: cause}
	if states[first].err != nil {
		err.Problem += fmt.Sprintf(" (%v)", states[first].err)
	}
	return err
}

func unready(trackers []*tracker, states []update) (objects []Object) {
	for i, t := range trackers {
		if states[i].result.problem != "" {
			objects = append(objects, t.Object)
		}
	}
	return objects
}

// definedKinds returns the kinds that a CRD serves, and nothing for another object.
func definedKinds(u *unstructured.Unstructured) []schema.GroupVersionKind {
	if u.GroupVersionKind().GroupKind() != crdKind {
		return nil
	}
	group, _, _ := unstructured.NestedString(u.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(u.Object, "spec", "names", "kind")
	field, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "versions")
	versions, _ := field.([]any)
	var kinds []schema.GroupVersionKind
	for _, item := range versions {
		version, _ := item.(map[string]any)
		if name, ok := version["name"].(string); ok && version["served"] == true {
			kinds = append(kinds, schema.GroupVersionKind{Group: group, Version: name, Kind: kind})
		}
	}
	return kinds
}

// awaitDiscovery polls, because discovery cannot be watched. It trails an established CRD by milliseconds.
func awaitDiscovery(ctx context.Context, c *target.Client, kinds []schema.GroupVersionKind, waiting func(string)) error {
	for delay := 5 * time.Millisecond; len(kinds) > 0; {
		_, err := c.Mapping(ctx, kinds[0])
		if err == nil {
			kinds = kinds[1:]
			continue
		}
		problem := fmt.Sprintf("the kind %s is not served yet", kinds[0].GroupKind())
		if waiting != nil && delay >= minReconnect {
			waiting(problem)
		}
		if !times.Sleep(ctx, delay) {
			if !meta.IsNoMatchError(err) && !errors.Is(err, ctx.Err()) {
				problem += fmt.Sprintf(" (%v)", err)
			}
			return &NotReadyError{Problem: problem, Err: ctx.Err()}
		}
		delay = min(2*delay, maxReconnect)
	}
	return nil
}
