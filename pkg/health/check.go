package health

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"strata.dev/strata/internal/judge"
)

// result is what a checker finds in one state of an object.
type result struct {
	// problem is empty if the object is as it should be.
	problem string
	// final says that no later state can change the result.
	final bool
}

// A checker is given one object's states in order, and nil where the object does not exist. It may remember them.
type checker func(*unstructured.Unstructured) result

func readiness(o Object) checker {
	if o.GVK.GroupKind() == jobKind {
		return completion(o)
	}
	return func(u *unstructured.Unstructured) result { return current(o, u) }
}

// current is kstatus's result. What kstatus calls failed is not final: a crashing pod or a stalled
// resource may only be waiting for another App of its layer.
func current(o Object, u *unstructured.Unstructured) result {
	if problem := o.Rules.Problem(u); problem != "" {
		return result{problem: o.String() + " " + problem}
	}
	return result{}
}

// completion checks a Job, which kstatus calls current as soon as it runs.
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
		if _, ok := trueCondition(u, "Complete"); ok {
			return result{final: true}
		}
		if message, ok := trueCondition(u, "Failed"); ok {
			return result{problem: fmt.Sprintf("%s failed: %s", o, message), final: true}
		}
		if u.GetDeletionTimestamp() != nil {
			return result{problem: o.String() + " was deleted before it completed", final: true}
		}
		_, mayVanish, _ = unstructured.NestedInt64(u.Object, "spec", "ttlSecondsAfterFinished")
		return result{problem: o.String() + " has not completed"}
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
	if _, complete := trueCondition(u, "Complete"); complete || phase == "Succeeded" {
		return Succeeded
	}
	if _, failed := trueCondition(u, "Failed"); failed || phase == "Failed" {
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
		if u == nil || u.GetDeletionTimestamp() != nil {
			return current(o, u)
		}
		if replicas = replicas.With(u); replicas.Lost() {
			return result{problem: fmt.Sprintf("%s is not ready: Ready: %d/%d", o, replicas.Available, replicas.Desired)}
		}
		return result{}
	}
}

func trueCondition(u *unstructured.Unstructured, conditionType string) (message string, ok bool) {
	field, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "conditions")
	conditions, _ := field.([]any)
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == conditionType && condition["status"] == "True" {
			message, _ := condition["message"].(string)
			reason, _ := condition["reason"].(string)
			return cmp.Or(message, reason, "no reason given"), true
		}
	}
	return "", false
}
