package localcluster

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fields is part of a merge patch. Typed statuses would leave out the zeros that a crash must write.
type fields map[string]any

// replicaStatus is what the workload's controller would report with that many wanted and ready replicas.
func replicaStatus(o *object, wanted, ready int32) fields {
	if o.kind == DaemonSet {
		return fields{
			"observedGeneration":     o.Generation,
			"desiredNumberScheduled": wanted,
			"currentNumberScheduled": wanted,
			"updatedNumberScheduled": wanted,
			"numberReady":            ready,
			"numberAvailable":        ready,
			"numberUnavailable":      wanted - ready,
		}
	}
	status := fields{
		"observedGeneration": o.Generation,
		"replicas":           wanted,
		"updatedReplicas":    wanted,
		"readyReplicas":      ready,
		"availableReplicas":  ready,
	}
	if o.kind == StatefulSet {
		revision := fmt.Sprintf("%s-%x", o.Name, o.templateHash)
		status["currentReplicas"], status["currentRevision"], status["updateRevision"] = wanted, revision, revision
		return status
	}
	status["unavailableReplicas"] = wanted - ready
	status["conditions"] = []fields{
		condition("Available", metav1.ConditionTrue, "MinimumReplicasAvailable"),
		condition("Progressing", metav1.ConditionTrue, "NewReplicaSetAvailable"),
	}
	if ready < wanted {
		status["conditions"] = []fields{
			condition("Available", metav1.ConditionFalse, "MinimumReplicasUnavailable"),
			condition("Progressing", metav1.ConditionTrue, "ReplicaSetUpdated"),
		}
	}
	return status
}

// jobStatus is the status of a Job that has ended. The API server demands each pair of conditions.
func jobStatus(o *object, succeeded bool) fields {
	now := metav1.Now()
	if !succeeded {
		return fields{"startTime": now, "failed": 1, "conditions": []fields{
			condition("FailureTarget", metav1.ConditionTrue, "BackoffLimitExceeded"),
			condition("Failed", metav1.ConditionTrue, "BackoffLimitExceeded"),
		}}
	}
	return fields{"startTime": now, "completionTime": now, "succeeded": o.replicas, "conditions": []fields{
		condition("SuccessCriteriaMet", metav1.ConditionTrue, "CompletionsReached"),
		condition("Complete", metav1.ConditionTrue, "CompletionsReached"),
	}}
}

func condition(kind string, status metav1.ConditionStatus, reason string) fields {
	return fields{"type": kind, "status": status, "reason": reason, "lastTransitionTime": metav1.Now()}
}
