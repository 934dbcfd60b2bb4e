// Package judge says whether one object of a release is ready. Delivery, stabilisation and health all ask it, on both
// backends. It does no I/O.
package judge

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// Rules are what the judgement of an object depends on, beside the object. The zero Rules judge it by its kind alone.
type Rules struct {
	// Check, if set, replaces the judgement.
	Check *appv1.HealthCheck
	// Expected is set for an object that must exist, whatever its kind.
	Expected bool

	// active is set if the manifest wants the object to run. Pausing it by hand then does not make it ready.
	active bool
	// unmounted is set for a claim that nothing in the manifest starts a Pod for.
	unmounted bool
	// template is the digest of a workload's Pod template. The releases of a fleet share it.
	template unique.Handle[digest]
}

// RulesOf returns what a manifest says of each of its objects, in its order.
func RulesOf(manifest []*unstructured.Unstructured) []Rules {
	var mounted []string
	for _, u := range manifest {
		mounted = append(mounted, claimsOf(u)...)
	}
	rules := make([]Rules, len(manifest))
	for i, u := range manifest {
		rules[i] = Rules{active: !paused(u), unmounted: kindOf(u) == claimKind && !slices.Contains(mounted, u.GetName())}
		if IsWorkload(kindOf(u)) {
			rules[i].template = unique.Make(digestOf(u))
		}
	}
	return rules
}

// Match returns the first of the checks that applies to the object, or nil.
func Match(checks []appv1.HealthCheck, kind schema.GroupKind, name string) *appv1.HealthCheck {
	for i, check := range checks {
		if schema.FromAPIVersionAndKind(check.APIVersion, check.Kind).GroupKind() == kind && cmp.Or(check.Name, name) == name {
			return &checks[i]
		}
	}
	return nil
}

// HasReadiness is false for the objects that are never read: those that are ready as soon as they are written, and
// those that a check ignores.
func (r Rules) HasReadiness(kind schema.GroupKind) bool {
	if r.Expected || r.Check != nil {
		return r.Expected || !r.ignored()
	}
	switch kind.Group {
	case "":
		switch kind.Kind {
		case "ConfigMap", "Secret", "ServiceAccount", "Service", "Endpoints", "LimitRange", "ResourceQuota":
			return false
		}
	case "batch":
		return kind.Kind != "CronJob"
	case appv1.GroupVersion.Group:
		return kind.Kind != "App"
	case "rbac.authorization.k8s.io", "networking.k8s.io", "admissionregistration.k8s.io", "storage.k8s.io",
		"scheduling.k8s.io", "coordination.k8s.io", "node.k8s.io":
		return false
	}
	return true
}

func (r Rules) ignored() bool {
	return r.Check != nil && strings.TrimSpace(r.Check.Current) == "true" && r.Check.Failed == ""
}

// Problem says what keeps an object from being ready, in words that follow its name, or returns "". The object is nil
// if it does not exist.
func (r Rules) Problem(u *unstructured.Unstructured) string {
	problem, _ := r.Verdict(u)
	return problem
}

// Verdict is Problem, and also says whether waiting is in vain: a Job has failed, or a check says that the object has.
func (r Rules) Verdict(u *unstructured.Unstructured) (problem string, failed bool) {
	if u == nil {
		return "does not exist", false
	}
	switch edited := r.Edited(u); {
	case r.ignored():
		return "", false
	case edited != "":
		return edited, false
	case kindOf(u) == jobKind && r.Check == nil:
		return r.jobVerdict(u)
	case u.GetDeletionTimestamp() != nil:
		return "is being deleted", false
	case r.Check != nil:
		return checkVerdict(r.Check, u)
	case r.Paused(u), r.AwaitsConsumer(u) != "", isOrdered(u):
		return "", false
	}
	return statusProblem(u), false
}

// Paused reports whether the object is a paused Deployment or a suspended Job, and meant to be. It need have no Pods.
func (r Rules) Paused(u *unstructured.Unstructured) bool { return !r.active && paused(u) }

// AwaitsConsumer returns the storage class of a pending claim that Problem calls ready, because nothing in its release
// mounts it yet. That is right only if the class binds on first use, which a caller that can read it should check.
func (r Rules) AwaitsConsumer(u *unstructured.Unstructured) (class string) {
	if r.unmounted && r.Check == nil && u != nil && field[string](u.Object, "status", "phase") == "Pending" {
		return field[string](u.Object, "spec", "storageClassName")
	}
	return ""
}
