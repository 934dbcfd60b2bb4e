package monitor

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"strata.dev/strata/internal/judge"
	"strata.dev/strata/pkg/health"
)

// problems are what is wrong with an object, or with the first of many, from the strictest view to the most lenient.
type problems struct {
	// unready is what a delivery would wait for.
	unready string
	// lost is any loss of readiness, which counts until the layer is stable.
	lost string
	// failing and missing make the release unhealthy. An object that is missing may have been dropped by an upgrade.
	failing, missing string
}

func (p problems) or(other problems) problems {
	return problems{cmp.Or(p.unready, other.unready), cmp.Or(p.lost, other.lost), cmp.Or(p.failing, other.failing), cmp.Or(p.missing, other.missing)}
}

// object is what is kept of one object of a release.
type object struct {
	health.Object
	problems
	replicas judge.Replicas
	// edited is what Rules.Edited last said, unless that was accepted.
	edited       string
	editAccepted bool
	hasStatus    bool
	// unjudged is set if nothing counts of it but whether it is gone.
	unjudged, gone bool
}

var (
	jobKind = schema.GroupKind{Group: "batch", Kind: "Job"}
	crdKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

func (o *object) isWorkload() bool { return judge.IsWorkload(o.GVK.GroupKind()) }

// worthWatching leaves out what has no status, or one that does not change or only reflects a workload's.
func (o *object) worthWatching() bool {
	if o.isWorkload() || o.Rules.Check != nil || o.problems != (problems{}) {
		return true
	}
	kind := o.GVK.GroupKind()
	return o.hasStatus && kind != crdKind && kind != jobKind && kind.Group != "autoscaling" && kind.Group != "policy" &&
		kind != schema.GroupKind{Kind: "Namespace"}
}

func (o *object) describe(problem string) string {
	if problem == "" {
		return ""
	}
	return o.String() + " " + problem
}

// see judges a state of the object, which is nil if it does not exist.
func (o *object) see(u *unstructured.Unstructured) {
	if o.gone = u == nil; o.unjudged {
		return
	}
	isJob := o.GVK.GroupKind() == jobKind && o.Rules.Check == nil
	if o.problems = (problems{}); isJob && (u == nil || health.OutcomeOf(u) == health.Succeeded) {
		return // A completed Job may be cleaned up.
	}
	o.unready = o.describe(o.Rules.Problem(u))
	switch {
	case u == nil || u.GetDeletionTimestamp() != nil:
		o.missing = o.unready
	case isJob && health.OutcomeOf(u) != health.Failed:
	case o.isWorkload():
		o.seeWorkload(u)
	default:
		o.failing, o.hasStatus = o.unready, u.Object["status"] != nil
	}
}

// seeWorkload keeps an edit apart from the Pods. An edit is a loss, but never ill health.
func (o *object) seeWorkload(u *unstructured.Unstructured) {
	o.edited = o.describe(o.Rules.Edited(u))
	o.editAccepted = o.editAccepted && o.edited != ""
	switch {
	case o.Rules.Check != nil:
		o.failing, o.replicas = o.describe(judge.Rules{Check: o.Rules.Check}.Problem(u)), judge.Replicas{}
	case o.Rules.Paused(u):
		o.replicas = judge.Replicas{}
	default:
		o.replicas = o.replicas.With(u)
	}
	o.countPods()
}

func (o *object) countPods() {
	if o.lost = ""; !o.editAccepted {
		o.lost = o.edited
	}
	if o.replicas.Lost() {
		o.lost = o.describe(fmt.Sprintf("has %d of %d Pods available", o.replicas.Available, o.replicas.Desired))
	}
	if o.replicas.Unhealthy() {
		o.failing = o.lost
	}
}

// accept makes what the object has lost by now no loss any more.
func (o *object) accept() {
	if o.lost != "" {
		o.replicas, o.editAccepted = o.replicas.Accept(), o.edited != ""
		o.countPods()
	}
}
