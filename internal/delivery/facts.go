// Package delivery holds the deployer's decisions. It does no I/O and reads no clock.
//
// The deployer keeps a State for each App. On every reconcile it gathers Facts, and then calls, in this order:
// Update, to take in the work that has ended; Status, for what to write; Reported, once that is stored; and Next,
// for what to start and stop.
package delivery

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/values"
)

// Settings are the flags that the decisions depend on.
type Settings struct {
	Trust placement.Trust
	// DefaultBackend delivers the Apps that name none.
	DefaultBackend  appv1.Backend
	CatalogInterval time.Duration
	DriftInterval   time.Duration
	AdoptOnly       bool
}

// Facts are what one reconcile has gathered. What they point to must not be modified.
type Facts struct {
	Settings
	// App is the newest known version.
	App *appv1.App
	// Inputs is the digest of the App's inputs, and KubeConfig the resourceVersion of its kubeconfig Secret.
	Inputs, KubeConfig string
	// Recheck says that something has happened which may have changed the release, or ended an obstacle.
	Recheck bool

	// Operation and Findings are about the last operation and the last inspection that were started.
	Operation Operation
	Findings  *Findings
	// Health is nil while no monitor runs.
	Health *Health
	// Diagnosis is the latest of the diagnosis that runs, if one does.
	Diagnosis appv1.Diagnosis
	// Drift is set once the last drift check that was started has ended.
	Drift *DriftReport
	// Expected answers the App's expectations, as far as that can be done yet.
	Expected []appv1.ExpectedResource

	// AbandonCause says why a deleted App's release must be left in place. AbandonErr says why that is not known.
	AbandonCause string
	AbandonErr   error
	// FinalizerRefusal is how the API server refused to add the finalizer, or to remove it from a deleted App.
	FinalizerRefusal string
}

// Operation is what an attempt at a task has told of itself.
type Operation struct {
	// Waiting is what it waits for, if anything. It has been waiting, for that or for others, since WaitingSince.
	Waiting      string
	WaitingSince time.Time
	// Warnings are those that it has given so far.
	Warnings []appv1.Warning
	// RolledBack is what the Pods said of the upgrade that it rolls back.
	RolledBack appv1.Diagnosis
	// Outcome is set once it has stopped writing.
	Outcome *Outcome
	// BecameReady is set once the objects that it timed out on are ready after all.
	BecameReady bool
}

// Result is how an operation ended.
type Result int

// The results.
const (
	Succeeded Result = iota
	Failed
	// Obstructed did not reach the release, or lost its connection.
	Obstructed
	// Cancelled was stopped, or found that it was no longer asked for.
	Cancelled
	// Declined left alone a release that is not the App's to act on.
	Declined
	// Withdrawn did not begin its change, because of what it found on the cluster.
	Withdrawn
)

// Outcome is what came of an operation. Its messages are redacted.
type Outcome struct {
	Task   Task
	Result Result
	// App is the version that the operation read from the API server, if it came so far.
	App *appv1.App
	// Release is the release afterwards. Its Installation is empty if that is not known.
	Release backend.Observation
	// Unready describes an object that is not ready, of a release that Flux or someone else has delivered.
	Unready string
	// Evidence is what a Withdrawn operation found.
	Evidence Evidence
	Obstacle *appv1.Problem
	Warnings []appv1.Warning

	// Failure is the error, and State the value for status.release.status, if it has one.
	Failure string
	State   appv1.ReleaseState
	Refusal appv1.Refusal
	// Untried is set if it ended before the backend could touch the release.
	Untried bool
	// FailedHook is what the Pods said of a hook that has failed.
	FailedHook appv1.Diagnosis
	// ResolveAgain is set if a new resolution may fix the failure, and InRepository if the chart could not be fetched.
	ResolveAgain, InRepository bool
}

// Removed reports whether a deleted App is done with its release. The outcome may be nil.
func (o *Outcome) Removed() bool {
	return o != nil && o.Task.Action.removes() && (o.Result == Succeeded || o.Result == Declined)
}

// Findings are what came of an inspection.
type Findings struct {
	// Observation is nil if none was asked for.
	Observation *Observation
	// Resolution is nil if the inspection could not be finished.
	Resolution *Resolution
}

// Observation is one read of a release.
type Observation struct {
	backend.Observation
	// Through is the backend that it was read with.
	Through appv1.Backend
	// ClusterID is the cluster that it was read on, where that can be told.
	ClusterID types.UID
	// Unready describes an object that is not ready, of a release that the status did not know.
	Unready string
	// Hold is what still stands against an admission that was withdrawn.
	Hold *appv1.Hold
	// ReadyNodes is counted if an upgrade is pending.
	ReadyNodes int32

	// Obstacle says why the release could not be read.
	Obstacle *appv1.Problem
	// KubeConfigMismatch refuses a renamed kubeconfig Secret that does not lead to the release.
	KubeConfigMismatch string
}

// Known reports whether the observation, which may be nil, says what the release is like.
func (o *Observation) Known() bool {
	return o != nil && o.Obstacle == nil && o.KubeConfigMismatch == ""
}

// Resolution is what an App resolved to, at one generation and with one set of inputs.
type Resolution struct {
	Generation int64
	Inputs     string

	Revision appv1.Revision
	Chart    *appv1.Chart
	// ValuesDifferFrom is the revision that ran, if it has other values or patches.
	ValuesDifferFrom appv1.Revision
	// Problem, if set, says why there is no revision, and State is the value for status.release.status.
	Problem *appv1.Problem
	State   appv1.ReleaseState
	// InRepository is set if the Problem is a chart repository's answer, or its lack of one.
	InRepository bool

	Differences []string
	Warnings    []appv1.Warning
	// Redactor is nil if the resolution was taken from the status.
	Redactor *values.Redactor
}
