package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"strata.dev/strata/pkg/target"
)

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

// Check reads the objects once, and describes the first that is not ready. It returns "" if all are.
// A Job must be complete, or gone.
func Check(ctx context.Context, c *target.Client, objects []Object) (string, error) {
	for _, o := range objects {
		if !o.hasReadiness() {
			continue
		}
		u, err := Get(ctx, c, o)
		if err != nil {
			return "", err
		}
		if v := readiness(o)(u); v.problem != "" {
			return v.problem, nil
		}
	}
	return "", nil
}

// Wait returns once the objects are ready. It outlasts a cluster that is unreachable for a while, and fails
// only on a failed Job, on missing rights, or with a *NotReadyError when the context ends.
// Unless it is nil, waiting is called on the caller's goroutine with each new thing that is waited for.
func Wait(ctx context.Context, c *target.Client, objects []Object, waiting func(what string)) error {
	var subjects []*subject
	for _, o := range objects {
		if o.hasReadiness() {
			subjects = append(subjects, &subject{Object: o, judge: readiness(o), verdict: unread(o)})
		}
	}
	return await(ctx, c, subjects, waiting)
}

// WaitApplied is Wait for objects as the server returned them from a write. Those that are ready cost no request.
// A CRD is ready only once discovery lists it, since that is where the next chart will look.
func WaitApplied(ctx context.Context, c *target.Client, applied []*unstructured.Unstructured, waiting func(what string)) error {
	var subjects []*subject
	var kinds []schema.GroupVersionKind
	for _, u := range applied {
		if o := ObjectOf(u, ""); o.hasReadiness() {
			subjects = appendSeen(subjects, o, readiness(o), u)
			kinds = append(kinds, definedKinds(u)...)
		}
	}
	if err := await(ctx, c, subjects, waiting); err != nil {
		return err
	}
	return awaitDiscovery(ctx, c, kinds)
}

// WaitHooks is WaitApplied for a hook's objects: Jobs and Pods must run to their end, and CRDs be served.
func WaitHooks(ctx context.Context, c *target.Client, applied []*unstructured.Unstructured, waiting func(what string)) error {
	var subjects []*subject
	var kinds []schema.GroupVersionKind
	for _, u := range applied {
		switch o := ObjectOf(u, ""); o.GVK.GroupKind() {
		case jobKind, crdKind:
			subjects = appendSeen(subjects, o, readiness(o), u)
			kinds = append(kinds, definedKinds(u)...)
		case podKind:
			subjects = appendSeen(subjects, o, termination(o), u)
		}
	}
	if err := await(ctx, c, subjects, waiting); err != nil {
		return err
	}
	return awaitDiscovery(ctx, c, kinds)
}

// WaitGone is like Wait, and returns once the objects do not exist. Apps are not waited for.
func WaitGone(ctx context.Context, c *target.Client, objects []Object, waiting func(what string)) error {
	var subjects []*subject
	for _, o := range objects {
		if o.IsApp() || o.Name == "" {
			continue
		}
		// Most objects go at once, and a get needs no right to list or watch.
		u, err := Get(ctx, c, o)
		if err != nil {
			return err
		}
		subjects = appendSeen(subjects, o, absence(o), u)
	}
	return await(ctx, c, subjects, waiting)
}

func unread(o Object) verdict { return verdict{problem: o.String() + " has not been read yet"} }

// appendSeen adds a subject for the object, unless the state at hand is good already.
func appendSeen(subjects []*subject, o Object, j judge, u *unstructured.Unstructured) []*subject {
	s := &subject{Object: o, judge: j}
	if s.see(u); s.verdict.problem == "" {
		return subjects
	}
	s.resourceVersion = u.GetResourceVersion()
	return append(subjects, s)
}

// await returns when all subjects are good at the same time.
func await(ctx context.Context, c *target.Client, subjects []*subject, waiting func(string)) error {
	states := make([]update, len(subjects))
	for i, s := range subjects {
		if s.verdict.final {
			return errors.New(s.verdict.problem)
		}
		states[i].verdict = s.verdict
	}
	updates, stop := followAll(ctx, c, subjects)
	defer stop()
	told, disturbed := "", false
	for {
		first := slices.IndexFunc(states, func(u update) bool { return u.verdict.problem != "" })
		if first < 0 {
			return nil
		}
		problem := states[first].verdict.problem
		if waiting != nil && problem != told {
			told = problem
			waiting(problem)
		}
		select {
		case u := <-updates:
			// A server that has just restarted refuses everyone until it has loaded its roles.
			disturbed = disturbed || u.err != nil && !apierrors.IsForbidden(u.err)
			if apierrors.IsForbidden(u.err) && !disturbed {
				return u.err
			}
			if u.verdict.final && u.verdict.problem != "" {
				return errors.New(u.verdict.problem)
			}
			states[u.index] = u
		case <-ctx.Done():
			return notReady(ctx.Err(), subjects, states, first)
		}
	}
}

func notReady(cause error, subjects []*subject, states []update, first int) error {
	err := &NotReadyError{Problem: states[first].verdict.problem, Err: cause}
	if states[first].err != nil {
		err.Problem += fmt.Sprintf(" (%v)", states[first].err)
	}
	for i, s := range subjects {
		if states[i].verdict.problem != "" {
			err.Objects = append(err.Objects, s.Object)
		}
	}
	return err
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
func awaitDiscovery(ctx context.Context, c *target.Client, kinds []schema.GroupVersionKind) error {
	for delay := 5 * time.Millisecond; len(kinds) > 0; {
		_, err := c.Mapping(ctx, kinds[0])
		if err == nil {
			kinds = kinds[1:]
			continue
		}
		select {
		case <-time.After(delay):
			delay = min(2*delay, maxReconnect)
		case <-ctx.Done():
			problem := fmt.Sprintf("the kind %s is not served yet", kinds[0].GroupKind())
			if !meta.IsNoMatchError(err) && !errors.Is(err, ctx.Err()) {
				problem += fmt.Sprintf(" (%v)", err)
			}
			return &NotReadyError{Problem: problem, Err: ctx.Err()}
		}
	}
	return nil
}
