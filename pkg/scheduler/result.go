package scheduler

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/readiness"
)

// Result is what the scheduler makes of a Snapshot.
type Result struct {
	// Time is when it was decided, as precisely as a status can store it.
	Time time.Time
	// Apps and Layers are parallel to those of the Snapshot.
	Apps   []Decision
	Layers []Layer
	// Status belongs in the ClusterLayers, and in the next Snapshot.
	Status priorityv1.ClusterLayersStatus
	// Deadlocks are the waits that only a change of a policy or an App ends.
	Deadlocks []Deadlock
	// Rollouts are this cluster's entries for Turns.
	Rollouts []Rollout
	// Wake is when time alone may next change the result. It is zero if it never will.
	Wake time.Time
	// Platform is the result for Snapshot.Platform. It is there to be read, not carried out.
	Platform *Result

	// observer is the App whose deployer follows the expectations, or -1.
	observer     int
	expectations []appv1.Expectation
}

// Action is a step that lets the deployer act.
type Action uint8

// The actions.
const (
	// NoAction leaves the admission as it is.
	NoAction Action = iota
	// Adopt takes an existing release as it is.
	Adopt
	// Install and Upgrade admit the desired revision.
	Install
	Upgrade
	// Resume lets a suspended upgrade go on, in a new turn of its cluster.
	Resume
	// Uninstall and HandOver answer a deletion.
	Uninstall
	HandOver
	// Rollback admits the last good revision in place of an upgrade that has failed.
	Rollback
)

// Cause is the kind of thing that keeps an App from being Deployed at its desired revision, or from going.
type Cause string

// The causes.
const (
	// NoCause is that of an App with nothing left to do.
	NoCause Cause = ""
	// CauseStale is a change that the deployer has not resolved yet.
	CauseStale Cause = "Stale"
	// CauseProblem is the App's resolution.problem, and CauseObstacle its delivery.obstacle.
	CauseProblem  = Cause(member.CauseProblem)
	CauseObstacle = Cause(member.CauseObstacle)
	// CauseDelivery is an install, upgrade or uninstall that is under way or being retried.
	CauseDelivery = Cause(member.CauseDelivery)
	// CauseUnhealthy is an object that is not ready. The App stays Deployed if it has been.
	CauseUnhealthy = Cause(member.CauseUnhealthy)
	// CauseClaim is another App that has the release, and CauseConflict one that excludes this App.
	CauseClaim    Cause = "Claim"
	CauseConflict Cause = "Conflict"
	// CauseBadDependency is a dependency that cannot be read, or lies in no earlier layer.
	CauseBadDependency Cause = "BadDependency"
	CauseDependency    Cause = "Dependency"
	// CauseLayer is the earlier layer in Decision.HeldBy.
	CauseLayer    Cause = "Layer"
	CauseSettle         = Cause(member.CauseSettle)
	CauseApproval       = Cause(member.CauseApproval)
	// CauseStage is an earlier stage, and CauseWindow a ChangeWindow. As with CauseApproval, the App stays Ready.
	CauseStage  Cause = "Stage"
	CauseWindow Cause = "Window"
	// CauseRolledBack is an upgrade that has been given up.
	CauseRolledBack = Cause(member.CauseRolledBack)
	// CauseBatch is other Apps of the layer, and CauseTurn other clusters.
	CauseBatch Cause = "Batch"
	CauseTurn  Cause = "Turn"
	// These four say what has paused the App.
	CausePausedApp     Cause = "PausedApp"
	CausePausedCluster Cause = "PausedCluster"
	CausePausedPolicy  Cause = "PausedPolicy"
	CauseAdoptOnly     Cause = "AdoptOnly"
	// CauseTeardown is other deleted Apps that go first.
	CauseTeardown Cause = "Teardown"
)

// Decision is what becomes of one App.
type Decision struct {
	Action Action
	// Verdict is the App's Ready condition once Action has been taken.
	readiness.Verdict
	Cause Cause
	// HeldBy is set with CauseLayer.
	HeldBy *Layer
	// Blockers are what the App waits for. They may be shared, and must not be modified.
	Blockers []Blocker
	// Overridable is set if the override annotation would end the wait.
	Overridable bool
	// Suspended keeps the deployer from starting an attempt.
	Suspended bool
	// Overridden is set if Action is taken only because of the override annotation.
	Overridden bool
	// PastMaxWait is a layer that Action goes past although it is not stable.
	PastMaxWait *Layer
	// Ignored says which depends-on entries have no effect.
	Ignored string
	// WatchUntil, unless zero, is how long the deployer must watch the App's workloads.
	WatchUntil time.Time
	// RetryAfter, unless zero, is when another App last became Deployed.
	RetryAfter time.Time
	// Pending says, in words that follow its name, what a change waits for while the running release stands in for it.
	// Progress says how much of a soak has passed, which no status holds.
	Pending, Progress string
	// Until, unless zero, is when time alone ends that wait.
	Until time.Time

	// goesFirst is the layer that is uninstalled before the App, and named what the message names in place of Blockers.
	goesFirst string
	named     []Blocker
	// lastToGo is set if no App is to be uninstalled after this one.
	lastToGo bool
	// gates, promotion and nextStartBy go with an admission, and startBy with the one that is in flight.
	gates                *appv1.Gates
	promotion            *appv1.Promotion
	startBy, nextStartBy time.Time
	lastGood             *appv1.LastGood
	rolledBack           *appv1.RolledBack
	paused               bool
	// dropsHold is set if a layer's own status has come to hold the App, so that the deployer's finding is not needed.
	dropsHold bool
}

// BlockerKind says what a Blocker is.
type BlockerKind string

// The kinds of Blocker.
const (
	// BlockerApp is an App that exists.
	BlockerApp BlockerKind = "App"
	// BlockerMissing is an App that is named but does not exist.
	BlockerMissing BlockerKind = "Missing"
	// BlockerMisplaced is an expected App that lies in a later layer.
	BlockerMisplaced BlockerKind = "Misplaced"
	// BlockerUnwritten is an App that an AppSet has yet to create or update.
	BlockerUnwritten BlockerKind = "Unwritten"
	// BlockerMinApps is a lack of members.
	BlockerMinApps     BlockerKind = "MinApps"
	BlockerHelmRelease BlockerKind = "HelmRelease"
	// BlockerResource is an expected object on the target cluster. Its Key.Name begins with its kind.
	BlockerResource BlockerKind = "Resource"
	// BlockerPolicy is a policy that cannot be read.
	BlockerPolicy BlockerKind = "Policy"
	// BlockerCluster is a cluster that goes first.
	BlockerCluster BlockerKind = "Cluster"
	// BlockerWindow is a ChangeWindow that is closed.
	BlockerWindow BlockerKind = "ChangeWindow"
)

// Blocker is something that is waited for.
type Blocker struct {
	Kind BlockerKind
	// Key names it. The namespace is empty where it does not exist.
	Key types.NamespacedName
	// Detail says what is wrong with it, if that is more than not being done yet.
	Detail string
	// Reason is that of a member's Ready condition, unless the member is making ordinary progress.
	Reason appv1.Reason
}

func (b Blocker) String() string {
	name := b.Key.Name
	if b.Kind == BlockerHelmRelease {
		name = "HelmRelease " + name
	}
	switch {
	case b.Detail == "":
		return name
	case name == "":
		return b.Detail
	}
	return name + " (" + b.Detail + ")"
}

// Layer is the state of one layer.
type Layer struct {
	priorityv1.LayerStatus
	// Policy holds the layer's settings.
	Policy *policy.Layer
	// Platform is set on a layer of Result.Platform.
	Platform bool
	// Roots are all that keeps the layer from being stable, the most troubling first.
	Roots []Blocker
	// Holds is set if the layer holds every later one.
	Holds bool
	// AwaitsTurn is set if the layer has upgrades that wait for other clusters. It then holds at least those
	// later layers that also limit clusters.
	AwaitsTurn bool

	// ready is the Ready condition of every App that the layer holds.
	ready readiness.Verdict
	// readFrom is where the Apps are that speak for the layer on the target.
	readFrom []origin
	// guests are the members that hold only each other once they are Deployed.
	guests []int
	// awaitsStage are the members that an earlier stage holds. They hold the upgrades of later layers that have stages.
	awaitsStage []int
	// mayHold is set if the layer has stages or windows.
	mayHold bool
}

type origin struct {
	namespace, shard string
	guest            bool
}

func (l *Layer) readsFrom(app *App) {
	if from := (origin{app.Key.Namespace, app.Shard, app.Guest}); !slices.Contains(l.readFrom, from) {
		l.readFrom = append(l.readFrom, from)
	}
}

// Deadlock is a wait that a policy, or an object of two releases, has made endless.
type Deadlock struct {
	// Layer is the index of the layer that cannot become stable.
	Layer int
	// App is the App that needs something. It is empty if the layer's policy expects it.
	App types.NamespacedName
	// Needs is the name that is needed. It is empty if the layer lacks members.
	Needs string
	// Message says what waits for what, and Fix what to change.
	Message, Fix string

	// uncertain is set if the wait is endless only if a bundle creates what is needed.
	uncertain bool
}

func (d Deadlock) String() string {
	if d.uncertain {
		return d.Message + "; if so, " + d.Fix
	}
	return d.Message + "; " + d.Fix
}

// Changes reports whether the action leads to a change on the target cluster.
func (a Action) Changes() bool {
	return a == Install || a == Upgrade || a == Resume || a == Rollback || a == Uninstall
}

func (d *Decision) set(ready member.Ready) { d.wait(Cause(ready.Cause), ready.Reason, ready.Message) }

func (d *Decision) wait(cause Cause, reason appv1.Reason, message string) {
	d.Cause, d.Verdict = cause, readiness.Verdict{Reason: reason, Message: message}
}
