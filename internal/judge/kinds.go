package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"strata.dev/strata/internal/ordered"
)

var (
	apiServiceKind  = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	claimKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	controllerKind  = schema.GroupKind{Kind: "ReplicationController"}
	daemonSetKind   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	deploymentKind  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	jobKind         = schema.GroupKind{Group: "batch", Kind: "Job"}
	podKind         = schema.GroupKind{Kind: "Pod"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
)

// statusProblem is kstatus's judgement, corrected.
func statusProblem(live *unstructured.Unstructured) string {
	u := corrected(live)
	computed, err := status.Compute(u)
	if err != nil {
		return fmt.Sprintf("has a status that cannot be read: %v", err)
	}
	why := cmp.Or(computed.Message, string(computed.Status))
	if computed.Status == status.CurrentStatus {
		why = overlooked(u)
	}
	if why == "" {
		return ""
	}
	return "is not ready: " + why
}

// corrected returns a shallow copy of the object, without what misleads kstatus.
func corrected(live *unstructured.Unstructured) *unstructured.Unstructured {
	u, spec, state := &unstructured.Unstructured{Object: maps.Clone(live.Object)}, map[string]any{}, map[string]any{}
	maps.Copy(spec, field[map[string]any](live.Object, "spec"))
	maps.Copy(state, field[map[string]any](live.Object, "status"))
	u.Object["spec"], u.Object["status"], state["conditions"] = spec, state, conditionsOf(live)
	if observed, ok := observedGeneration(state); ok {
		state["observedGeneration"] = observed
	} else {
		delete(state, "observedGeneration")
	}
	// With OnDelete no controller updates the Pods, so it is enough that they are ready.
	switch kind, onDelete := kindOf(u), field[string](spec, "updateStrategy", "type") == "OnDelete"; {
	case kind == statefulSetKind && onDelete:
		spec["updateStrategy"] = map[string]any{"rollingUpdate": map[string]any{"partition": replicasOf(u)}}
	case kind == daemonSetKind && onDelete:
		state["updatedNumberScheduled"] = state["desiredNumberScheduled"]
	case kind == controllerKind:
		u.Object["apiVersion"], u.Object["kind"] = "apps/v1", "ReplicaSet"
	}
	return u
}

// overlooked says why an object that kstatus calls current is not ready, or returns "".
func overlooked(u *unstructured.Unstructured) string {
	ready, available := conditionOf(u, "Ready"), conditionOf(u, "Available")
	switch kind := kindOf(u); {
	case kind == podKind && field[string](u.Object, "status", "phase") == "Failed":
		return "Pod has failed"
	case kind == statefulSetKind && field[int64](u.Object, "spec", "minReadySeconds") > 0:
		if n := field[int64](u.Object, "status", "availableReplicas"); n < replicasOf(u) {
			return fmt.Sprintf("Available: %d/%d", n, replicasOf(u))
		}
	case status.GetLegacyConditionsFn(u) != nil:
	case ready != nil:
		if observed, _ := observedGeneration(ready); observed > 0 && observed < u.GetGeneration() {
			return fmt.Sprintf("its Ready condition is of generation %d, not %d", observed, u.GetGeneration())
		}
	case available["status"] == "False", kind == apiServiceKind && available["status"] != "True":
		return "not available: " + explain(available)
	}
	return ""
}

// jobVerdict wants a Job complete. kstatus calls it current as soon as it runs.
func (r Rules) jobVerdict(u *unstructured.Unstructured) (problem string, failed bool) {
	switch failure := conditionOf(u, "Failed"); {
	case conditionOf(u, "Complete")["status"] == "True":
		return "", false
	case failure["status"] == "True":
		return "failed: " + explain(failure), true
	case u.GetDeletionTimestamp() != nil:
		return "was deleted before it completed", true
	case r.Paused(u):
		return "", false
	}
	return "has not completed", false
}

func paused(u *unstructured.Unstructured) bool {
	return kindOf(u) == deploymentKind && field[bool](u.Object, "spec", "paused") || kindOf(u) == jobKind && field[bool](u.Object, "spec", "suspend")
}

// claimsOf returns the claims that an object mounts in a Pod that it starts at once.
func claimsOf(u *unstructured.Unstructured) (names []string) {
	if paused(u) || replicasOf(u) == 0 {
		return nil
	}
	pod := field[map[string]any](u.Object, "spec", "template")
	if kindOf(u) == podKind {
		pod = u.Object
	}
	for _, volume := range field[[]any](pod, "spec", "volumes") {
		if name := field[string](volume, "persistentVolumeClaim", "claimName"); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// observedGeneration takes a number in a string too. Some operators put a hash there, which says nothing.
func observedGeneration(in map[string]any) (int64, bool) {
	n, err := strconv.ParseInt(fmt.Sprint(in["observedGeneration"]), 10, 64)
	return n, err == nil
}

// conditionsOf returns the object's conditions in the usual form. One in another form would fail all of kstatus.
func conditionsOf(u *unstructured.Unstructured) (conditions []any) {
	for _, item := range field[[]any](u.Object, "status", "conditions") {
		condition := map[string]any{"observedGeneration": field[any](item, "observedGeneration")}
		for _, name := range []string{"type", "status", "reason", "message"} {
			condition[name] = field[string](item, name)
		}
		for _, state := range []string{"True", "False"} {
			if strings.EqualFold(fmt.Sprint(field[any](item, "status")), state) {
				condition["status"] = state
			}
		}
		conditions = append(conditions, condition)
	}
	return conditions
}

// conditionOf returns nil if the object has no condition of the type.
func conditionOf(u *unstructured.Unstructured, conditionType string) map[string]any {
	for _, item := range field[[]any](u.Object, "status", "conditions") {
		if condition, _ := item.(map[string]any); condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

func explain(condition map[string]any) string {
	return cmp.Or(field[string](condition, "message"), field[string](condition, "reason"), "no reason given")
}

func kindOf(u *unstructured.Unstructured) schema.GroupKind { return u.GroupVersionKind().GroupKind() }

func replicasOf(u *unstructured.Unstructured) int64 {
	return int64(status.GetIntField(u.Object, ".spec.replicas", 1))
}

// field returns the value at a path without copying it, or the zero value if it is absent or of another type.
func field[T any](in any, path ...string) T {
	for _, name := range path {
		fields, _ := in.(map[string]any)
		in = fields[name]
	}
	value, _ := in.(T)
	return value
}

// isOrdered reports whether the object is a HelmRelease with a gate. Like an App, it may wait for the bundle that holds it.
func isOrdered(u *unstructured.Unstructured) bool {
	return kindOf(u) == ordered.Kind && slices.ContainsFunc(field[[]any](u.Object, "spec", "dependsOn"), func(entry any) bool {
		dependency, _ := entry.(map[string]any)
		return dependency["name"] == ordered.GateName
	})
}
