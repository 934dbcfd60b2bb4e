package health

import (
	"context"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"strata.dev/strata/internal/judge"
	"strata.dev/strata/pkg/target"
)

// result is what a checker finds in one state of an object.
type result struct {
	// problem is empty if the object is as it should be.
	problem string
	// final says that no later state can change the result.
	final bool
	// poll says that the result can change while the object does not, so that watching it is not enough.
	poll bool
}

// A checker is given one object's states in order, and nil where the object does not exist. It may remember them.
type checker func(*unstructured.Unstructured) result

func readiness(o Object) checker {
	if o.GVK.GroupKind() == jobKind && !o.Rules.Expected {
		return completion(o)
	}
	return func(u *unstructured.Unstructured) result { return current(o, u) }
}

// current is never final: a crashing pod or a stalled resource may only be waiting for another App of its layer.
func current(o Object, u *unstructured.Unstructured) result {
	if problem := o.Rules.Problem(u); problem != "" {
		return result{problem: o.String() + " " + problem}
	}
	return result{}
}

// completion checks a Job, which may be cleaned up once it has finished.
func completion(o Object) checker {
	// A Job that was never seen has been cleaned up after it finished, and so has one with a time to live.
	mayVanish := true
	return func(u *unstructured.Unstructured) result {
		if u == nil {
			if mayVanish {
				return result{final: true}
			}
			return result{problem: o.String() + " was deleted before it completed", final: true}
		}
		problem, failed := o.Rules.Verdict(u)
		if problem == "" {
			mayVanish = true
			return result{final: OutcomeOf(u) != Unfinished}
		}
		_, mayVanish, _ = unstructured.NestedInt64(u.Object, "spec", "ttlSecondsAfterFinished")
		return result{problem: o.String() + " " + problem, final: failed}
	}
}

// arrival is readiness for a wait. A check's failed ends the wait, and a claim may be pending only if its class says so.
func arrival(ctx context.Context, c *target.Client, o Object) checker {
	if o.GVK.GroupKind() == jobKind {
		return readiness(o)
	}
	return func(u *unstructured.Unstructured) result {
		if problem, failed := o.Rules.Verdict(u); problem != "" {
			return result{problem: o.String() + " " + problem, final: failed}
		}
		name := o.Rules.AwaitsConsumer(u)
		if name == "" {
			return result{}
		}
		class, err := Get(ctx, c, Object{GVK: storagev1.SchemeGroupVersion.WithKind("StorageClass"), Name: name})
		switch {
		case apierrors.IsForbidden(err): // A tenant seldom may read classes, and no Pod of the release needs the claim yet.
		case err != nil:
			return result{problem: fmt.Sprintf("%s is not bound: %v", o, err), poll: true}
		case class == nil:
			return result{problem: fmt.Sprintf("%s is not bound: StorageClass %s does not exist", o, name), poll: true}
		case class.Object["volumeBindingMode"] != string(storagev1.VolumeBindingWaitForFirstConsumer):
			return result{problem: o.String() + " is not bound"}
		}
		return result{}
	}
}

// lasting ends a wait when an object that it has seen is deleted. Only another attempt would bring that back.
func lasting(o Object, check checker) checker {
	seen := false
	return func(u *unstructured.Unstructured) result {
		r := check(u)
		if u == nil && seen && r.problem != "" && !r.final {
			return result{problem: o.String() + " was deleted before the release was ready", final: true}
		}
		seen = seen || u != nil
		return r
	}
}

// Outcome is how a Job or a Pod has ended.
type Outcome int

// The outcomes.
const (
	Unfinished Outcome = iota
	Succeeded
	Failed
)

// OutcomeOf returns the outcome of a Job or a Pod.
func OutcomeOf(u *unstructured.Unstructured) Outcome {
	phase, _, _ := unstructured.NestedString(u.Object, "status", "phase")
	if isTrue(u, "Complete") || phase == "Succeeded" {
		return Succeeded
	}
	if isTrue(u, "Failed") || phase == "Failed" {
		return Failed
	}
	return Unfinished
}

// termination checks a hook's Pod, which must run to its end.
func termination(o Object) checker {
	return func(u *unstructured.Unstructured) result {
		if u == nil {
			return result{problem: o.String() + " was deleted before it completed", final: true}
		}
		switch OutcomeOf(u) {
		case Succeeded:
			return result{final: true}
		case Failed:
			return result{problem: o.String() + " failed", final: true}
		case Unfinished:
		}
		return result{problem: o.String() + " has not completed"}
	}
}

// absence wants an object gone. Another object of the same name means that the first one went.
func absence(o Object) checker {
	first := o.UID
	return func(u *unstructured.Unstructured) result {
		if u == nil || first != "" && first != u.GetUID() {
			return result{final: true}
		}
		first = u.GetUID()
		if finalizers := u.GetFinalizers(); len(finalizers) > 0 {
			return result{problem: fmt.Sprintf("%s still exists, with the finalizers %v", o, finalizers)}
		}
		return result{problem: o.String() + " still exists"}
	}
}

// stillHealthy is readiness, except that a workload is healthy while it has as many ready replicas as it ever had.
func stillHealthy(o Object) checker {
	if !judge.IsWorkload(o.GVK.GroupKind()) || o.Rules.Check != nil || o.Rules.Expected {
		return readiness(o)
	}
	replicas := judge.NewReplicas(o.Replicas)
	return func(u *unstructured.Unstructured) result {
		if u == nil || u.GetDeletionTimestamp() != nil || o.Rules.Paused(u) {
			return current(o, u)
		}
		if replicas = replicas.With(u); replicas.Lost() {
			return result{problem: fmt.Sprintf("%s is not ready: Ready: %d/%d", o, replicas.Available, replicas.Desired)}
		}
		return result{}
	}
}

func isTrue(u *unstructured.Unstructured, conditionType string) bool {
	field, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "conditions")
	conditions, _ := field.([]any)
	return slices.ContainsFunc(conditions, func(item any) bool {
		condition, _ := item.(map[string]any)
		return condition["type"] == conditionType && condition["status"] == "True"
	})
}
