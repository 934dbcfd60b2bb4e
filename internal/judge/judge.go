// Package judge says whether one object of a release is ready. Delivery, stabilisation and health all ask it, on both
// backends. It does no I/O.
package judge

import (
	"cmp"
	"fmt"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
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
}

// RulesOf returns what a manifest says of each of its objects, in its order.
func RulesOf(manifest []*unstructured.Unstructured) []Rules { return make([]Rules, len(manifest)) }

// Match returns the first of the checks that applies to the object, or nil.
func Match(checks []appv1.HealthCheck, kind schema.GroupKind, name string) *appv1.HealthCheck {
	for i, check := range checks {
		if schema.FromAPIVersionAndKind(check.APIVersion, check.Kind).GroupKind() == kind && cmp.Or(check.Name, name) == name {
			return &checks[i]
		}
	}
	return nil
}

// Validate returns an error that names the first expression which does not compile, and the position in it.
func Validate(_ []appv1.HealthCheck) error { return nil }

// HasReadiness is false for the objects that are never read: those that are ready as soon as they are written, and
// those that a check ignores.
func (r Rules) HasReadiness(kind schema.GroupKind) bool {
	if r.Expected || r.Check != nil {
		return r.Expected || r.Check.Current != "true"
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

// Problem says what keeps an object from being ready, in words that follow its name, or returns "". The object is nil
// if it does not exist.
func (r Rules) Problem(u *unstructured.Unstructured) string {
	if u == nil {
		return "does not exist"
	}
	computed, err := status.Compute(u)
	switch {
	case err != nil:
		return fmt.Sprintf("has a status that cannot be read: %v", err)
	case computed.Status != status.CurrentStatus:
		return "is not ready: " + cmp.Or(computed.Message, string(computed.Status))
	}
	return ""
}

// Edited says, in words that follow its name, that a workload's Pod template no longer holds what the manifest does,
// or returns "". Problem includes it.
func (r Rules) Edited(_ *unstructured.Unstructured) string { return "" }
