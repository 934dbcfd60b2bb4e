package judge

import (
	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// replicaFields holds, for each kind of workload, the field for the Pods that it wants, and those for the Pods that serve.
var replicaFields = map[schema.GroupKind][]string{
	{Group: "apps", Kind: "Deployment"}:  {".spec.replicas", ".status.readyReplicas", ".status.availableReplicas"},
	{Group: "apps", Kind: "ReplicaSet"}:  {".spec.replicas", ".status.readyReplicas", ".status.availableReplicas"},
	{Group: "apps", Kind: "StatefulSet"}: {".spec.replicas", ".status.readyReplicas"},
	{Group: "apps", Kind: "DaemonSet"}:   {".status.desiredNumberScheduled", ".status.numberReady", ".status.numberAvailable"},
}

// IsWorkload reports whether the kind keeps a number of Pods running.
func IsWorkload(kind schema.GroupKind) bool { return replicaFields[kind] != nil }

// Replicas follows a workload's Pods over time, which is what tells losing Pods from scaling up.
type Replicas struct {
	Desired, Available int64
	// most is the most Pods that the workload has had, but no more than it wants now. kept is the same since Accept.
	most, kept int64
	seen       bool
}

// NewReplicas starts from the count that the workload's manifest asks for.
func NewReplicas(manifest int64) Replicas { return Replicas{most: manifest, kept: manifest} }

// With takes in a state of the workload.
func (r Replicas) With(u *unstructured.Unstructured) Replicas {
	fields := replicaFields[u.GroupVersionKind().GroupKind()]
	r.Desired = int64(status.GetIntField(u.Object, fields[0], 1))
	r.Available = r.Desired
	for _, field := range fields[1:] {
		r.Available = min(r.Available, int64(status.GetIntField(u.Object, field, 0)))
	}
	if !r.seen && u.GetKind() == "DaemonSet" {
		r.most, r.kept = r.Desired, r.Desired // Its manifest has no count to go by.
	}
	// A workload that wants Pods and has none serves nobody, even if it is growing from nothing.
	r.most, r.kept, r.seen = min(max(r.most, r.Available, 1), r.Desired), min(max(r.kept, r.Available), r.Desired), true
	return r
}

// Lost reports whether the workload lacks a Pod that it has had, and still wants.
func (r Replicas) Lost() bool { return r.Available < r.kept || r.Unhealthy() }

// Accept makes the Pods that are lost by now no loss any more.
func (r Replicas) Accept() Replicas {
	r.kept = r.Available
	return r
}

// Unhealthy reports whether the workload has less than half of the Pods that it has had, and still wants.
func (r Replicas) Unhealthy() bool { return 2*r.Available < r.most }
