package view

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/scheduler"
)

// State sums a cluster up.
type State string

// The states of a cluster.
const (
	// Stuck has a failure, a deadlock or a stalled layer.
	Stuck State = "Stuck"
	// Waiting is held by something outside Strata, such as a pause or an App that does not exist.
	Waiting State = "Waiting"
	// Progressing needs only time.
	Progressing State = "Progressing"
	// Unknown has no ClusterLayers that the reader can see.
	Unknown State = "Unknown"
	// Up has every layer stable.
	Up State = "Up"
)

// States lists the states, the most troubling first.
var States = []State{Stuck, Waiting, Progressing, Unknown, Up}

// Tone is how much attention something deserves.
type Tone string

// The tones.
const (
	ToneTrouble Tone = "trouble"
	// ToneHeld needs someone to act, though nothing has failed.
	ToneHeld   Tone = "held"
	ToneActive Tone = "active"
	ToneQueued Tone = "queued"
	ToneDone   Tone = "done"
)

func (t Tone) rank() int {
	return slices.Index([]Tone{ToneTrouble, ToneHeld, ToneActive, ToneQueued, ToneDone}, t)
}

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
	return c.Cause.Subject() + ": " + cmp.Or(c.Cause.Error, c.Cause.Message)
}

// Layer is the state of one layer.
type Layer struct {
	Name     string `json:"name"`
	Priority *int32 `json:"priority,omitempty"`
	// State is empty if the controller has not reported one.
	State    priorityv1.LayerState `json:"state,omitempty"`
	Tone     Tone                  `json:"tone"`
	Apps     int32                 `json:"apps"`
	Deployed int32                 `json:"deployed"`
	Failed   int32                 `json:"failed,omitempty"`
	// StableAt is when the layer became stable, or will if nothing breaks.
	StableAt time.Time `json:"stableAt,omitzero"`
	// GivesWayAt is when maxWait runs out, and Expired is set once it has.
	GivesWayAt time.Time `json:"givesWayAt,omitzero"`
	Expired    bool      `json:"expired,omitempty"`
	// Lacks is what the layer waits for, other than the Apps in Members.
	Lacks []string `json:"lacks,omitempty"`
	// Members also lists the Apps that do not count, being deleted or in conflict.
	Members []App `json:"members,omitempty"`
}

// App is the state of one App.
type App struct {
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Reason    appv1.Reason    `json:"reason"`
	Cause     scheduler.Cause `json:"cause,omitempty"`
	Tone      Tone            `json:"tone"`
	Message   string          `json:"message"`
	Since     time.Time       `json:"since,omitzero"`
	Version   string          `json:"version,omitempty"`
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
		Namespace: c.key.Namespace, Name: c.key.Name, Paused: c.paused(), Limit: c.limit, Message: ready.Message,
		Ready:   ready.Status == metav1.ConditionTrue && c.behind == "",
		Stalled: meta.IsStatusConditionTrue(c.status.Conditions, priorityv1.ConditionStalled),
		Layers:  []Layer{},
	}
	if ready.Status == metav1.ConditionTrue && !s.Ready {
		s.Message = c.behind
	} else if c.stored != nil && meta.IsStatusConditionPresentAndEqual(c.stored.Status.Conditions, priorityv1.ConditionReady, ready.Status) {
		s.Since = ready.LastTransitionTime.UTC()
	}
	for _, l := range c.shownLayers() {
		s.Layers = append(s.Layers, l.describe())
		s.Apps += l.Apps
		s.Deployed += l.Deployed
	}
	if trail := m.clusterTrail(c); trail != nil {
		s.Cause, s.Fixes = trail.root(), trail.fixes
	}
	s.State = stateOf(&s, ready)
	return s
}

func stateOf(s *Cluster, ready *metav1.Condition) State {
	tone := ToneDone
	if s.Cause != nil {
		tone = s.Cause.Tone
	}
	switch {
	case tone == ToneTrouble, s.Stalled:
		return Stuck
	case ready.Status == "":
		return Unknown
	case s.Ready:
		return Up
	case tone == ToneHeld:
		return Waiting
	}
	return Progressing
}

func (c *cluster) shownLayers() []*layer {
	return slices.DeleteFunc(slices.Clone(c.layers), func(l *layer) bool { return l.State == priorityv1.LayerEmpty && len(l.apps) == 0 })
}

func (l *layer) describe() Layer {
	shown := Layer{
		Name: l.Name, Priority: l.Priority, State: l.State, Tone: l.tone(), Apps: l.Apps, Deployed: l.Deployed, Failed: l.Failed,
		StableAt: timeOf(l.StableAt), GivesWayAt: l.givesWayAt(), Expired: l.Expired,
	}
	for _, root := range l.roots {
		if root.Kind != scheduler.BlockerApp {
			shown.Lacks = append(shown.Lacks, root.String())
		}
	}
	return shown
}

func (l *layer) givesWayAt() time.Time {
	if l.policy == nil || l.policy.MaxWait == 0 || l.Expired || l.Clocks.HoldingSince.IsZero() || l.Clocks.UnstableSince.IsZero() {
		return time.Time{}
	}
	return l.Clocks.UnstableSince.Add(l.policy.MaxWait).UTC()
}

func (l *layer) tone() Tone {
	switch l.State {
	case priorityv1.LayerFailed:
		return ToneTrouble
	case priorityv1.LayerDeploying, priorityv1.LayerStabilising:
		return ToneActive
	case priorityv1.LayerStable:
		return ToneDone
	case priorityv1.LayerWaiting:
		lacks := slices.ContainsFunc(l.roots, func(b scheduler.Blocker) bool { return b.Kind != scheduler.BlockerApp && b.Kind != "" })
		if lacks || slices.ContainsFunc(l.apps, func(a *app) bool { return a.tone() == ToneHeld && a.cause != scheduler.CauseApproval }) {
			return ToneHeld
		}
	case priorityv1.LayerEmpty:
	}
	return ToneQueued
}

func (a *app) describe() App {
	shown := App{
		Namespace: a.Namespace, Name: a.Name, Reason: a.Reason, Cause: a.cause, Tone: a.tone(), Message: a.Message,
		Since: a.since(), Version: a.Status.Version,
	}
	switch {
	// The scheduler's verdict is what will be true once the controller has acted, and it may not be running.
	case a.due && a.DeletionTimestamp == nil:
		shown.Reason, shown.Message = appv1.ReasonSettling, "nothing holds it; waiting for the scheduler to admit it"
	case a.due:
		shown.Message = "nothing holds the uninstall; waiting for the scheduler to admit it"
	case a.cause == scheduler.CauseApproval && a.Status.Resolution.Chart != nil:
		shown.Message += "; a change (version " + a.Status.Resolution.Chart.Version + ") awaits approval"
	}
	return shown
}

func (a *app) tone() Tone {
	switch {
	case a.Reason.IsTrouble(), a.DeletionTimestamp != nil && a.Status.Admission.Removal != "" && a.Status.Delivery.Failure != "":
		return ToneTrouble
	case a.due:
		return ToneQueued
	}
	switch a.cause {
	case scheduler.NoCause:
		return ToneDone
	case scheduler.CauseDelivery, scheduler.CauseUnhealthy:
		return ToneActive
	case scheduler.CauseObstacle, scheduler.CauseApproval, scheduler.CauseAdoptOnly,
		scheduler.CausePausedApp, scheduler.CausePausedCluster, scheduler.CausePausedPolicy:
		return ToneHeld
	default:
		return ToneQueued
	}
}

// since is when the App's present wait or work began, if that is known.
func (a *app) since() time.Time {
	s := &a.Status
	switch {
	case a.DeletionTimestamp != nil:
		return a.DeletionTimestamp.UTC()
	case a.cause == scheduler.NoCause:
		return timeOf(s.Delivery.DeployedAt)
	// The clocks of an App whose problem came after an admission speak of that admission.
	case a.cause == scheduler.CauseStale, a.cause == scheduler.CauseProblem && s.InFlight():
		return time.Time{}
	case a.cause == scheduler.CauseDelivery && s.InFlight():
		return timeOf(s.Admission.At)
	case s.Resolution.RequestedAt != nil:
		return timeOf(s.Resolution.RequestedAt)
	}
	if ready := s.Ready(); ready.Status == metav1.ConditionFalse {
		return ready.LastTransitionTime.UTC()
	}
	return time.Time{}
}

func timeOf(t *metav1.MicroTime) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.UTC()
}
