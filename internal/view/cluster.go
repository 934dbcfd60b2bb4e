package view

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/scheduler"
)

// State sums a cluster up.
type State string

// The states of a cluster.
const (
	// Stuck has a failure, a deadlock or a stalled layer.
	Stuck State = "Stuck"
	// Degraded has an App that was Deployed and is not Healthy, and no failure with another cause comes before that.
	Degraded State = "Degraded"
	// Unobserved was up and cannot be seen, or Strata is not running.
	Unobserved State = "Unobserved"
	// Waiting is held by something outside Strata, such as a pause or an App that does not exist.
	Waiting State = "Waiting"
	// Progressing needs only time.
	Progressing State = "Progressing"
	// Deleting has only deleted Apps, and needs only time.
	Deleting State = "Deleting"
	// Unknown has no ClusterLayers that the reader can see.
	Unknown State = "Unknown"
	// Up has every layer stable.
	Up State = "Up"
)

// States lists the states, the most troubling first.
var States = []State{Stuck, Degraded, Unobserved, Waiting, Progressing, Deleting, Unknown, Up}

// Cluster is the state of one target cluster.
type Cluster struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	State     State  `json:"state"`
	// Ready is set if every layer is stable, and the controller has said so of the Apps as they are now.
	Ready bool `json:"ready"`
	// Since is when the cluster last became ready, or stopped being so.
	Since    time.Time `json:"since,omitzero"`
	Message  string    `json:"message,omitempty"`
	Paused   bool      `json:"paused,omitempty"`
	Stalled  bool      `json:"stalled,omitempty"`
	Apps     int32     `json:"apps"`
	Deployed int32     `json:"deployed"`
	// Deleting counts the deleted Apps that are still there. Apps leaves them out.
	Deleting int32 `json:"deleting,omitempty"`
	// Limit says why this repeats the statuses. It is empty where the scheduler was asked.
	Limit  string  `json:"limit,omitempty"`
	Layers []Layer `json:"layers"`
	// Cause is the root of what most needs attention, and Fixes are what would end it.
	Cause *Step `json:"cause,omitempty"`
	Fixes []Fix `json:"fixes,omitempty"`
}

// Gist says what the cluster waits for, if anything.
func (c Cluster) Gist() string {
	switch {
	case c.Cause == nil && c.Ready:
		return ""
	case c.Cause == nil:
		return cmp.Or(c.Message, c.Limit)
	case c.Cause.Kind == KindLack && c.Cause.Name == "":
		return c.Cause.Message
	}
	return c.Cause.Subject() + ": " + c.Cause.Gist()
}

// Held lists the Apps whose change is held back, by a pause, a stage, a window or for approval. They do not keep a cluster from being up.
func (c Cluster) Held() (held []App) {
	for _, l := range c.Layers {
		for _, a := range l.Members {
			if a.Tone == ToneHeld && a.Cause != scheduler.NoCause {
				held = append(held, a)
			}
		}
	}
	return held
}

// Cluster returns a cluster with its Apps, or false if there is none.
func (m *Model) Cluster(key types.NamespacedName) (Cluster, bool) {
	c := m.cluster(key)
	if c == nil {
		return Cluster{}, false
	}
	summary := m.summarise(c)
	for i, l := range c.shownLayers() {
		for _, a := range l.apps {
			summary.Layers[i].Members = append(summary.Layers[i].Members, a.describe())
		}
	}
	return summary, true
}

func (m *Model) summarise(c *cluster) Cluster {
	ready := cmp.Or(meta.FindStatusCondition(c.status.Conditions, priorityv1.ConditionReady), &metav1.Condition{})
	s := Cluster{
		Namespace: c.key.Namespace, Name: c.key.Name, Paused: c.stored.Paused(), Limit: c.limit, Message: ready.Message,
		Ready:   ready.Status == metav1.ConditionTrue && c.behind == "" && !c.removed,
		Stalled: meta.IsStatusConditionTrue(c.status.Conditions, priorityv1.ConditionStalled),
		Layers:  []Layer{},
	}
	switch {
	case c.stopped != "":
		s.Ready, s.Message = false, "Strata is "+c.stopped
	case ready.Status == metav1.ConditionTrue && !s.Ready:
		s.Message = cmp.Or(c.behind, "every App is being deleted")
	case c.stored != nil && meta.IsStatusConditionPresentAndEqual(c.stored.Status.Conditions, priorityv1.ConditionReady, ready.Status):
		s.Since = ready.LastTransitionTime.UTC()
	}
	for _, l := range c.shownLayers() {
		s.Layers = append(s.Layers, l.describe())
		s.Apps += l.Apps
		s.Deployed += l.Deployed
		s.Deleting += l.deleted()
	}
	if trail := m.clusterTrail(c); trail != nil {
		s.Cause, s.Fixes = trail.root(), trail.fixes
	}
	s.State = stateOf(&s, ready, c)
	return s
}

func stateOf(s *Cluster, ready *metav1.Condition, c *cluster) State {
	cause := cmp.Or(s.Cause, &Step{Tone: ToneDone})
	switch {
	case c.stopped != "":
		return Unobserved
	case cause.Tone == ToneTrouble && !cause.unhealthy:
		return Stuck
	case slices.ContainsFunc(c.layers, (*layer).degraded):
		return Degraded
	case s.Stalled:
		return Stuck
	case ready.Status == metav1.ConditionUnknown:
		return Unobserved
	case ready.Status == "":
		return Unknown
	case s.Ready:
		return Up
	case cause.Tone == ToneHeld:
		return Waiting
	case c.removed:
		return Deleting
	}
	return Progressing
}

func (c *cluster) shownLayers() []*layer {
	return slices.DeleteFunc(slices.Clone(c.layers), func(l *layer) bool { return l.State == priorityv1.LayerEmpty && len(l.apps) == 0 })
}
