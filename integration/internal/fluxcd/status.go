package fluxcd

import (
	"context"
	"slices"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// dwell keeps a misleading state in place for long enough that a careless reader acts on it.
const dwell = 25 * time.Millisecond

// pass is one reconciliation of a HelmRelease.
type pass struct {
	*standIn
	// hr has the spec as it was when the pass began, and the status as it is to be. written is the last one written.
	hr, written *helmv2.HelmRelease
}

func (p *pass) mark(kind string, status metav1.ConditionStatus, reason, message string) {
	setCondition(&p.hr.Status.Conditions, p.hr.Generation, kind, status, reason, message)
}

func (p *pass) unmark(kind string) { meta.RemoveStatusCondition(&p.hr.Status.Conditions, kind) }

// flush writes the status as helm-controller does: first the conditions, and then the rest. A changed condition
// gets the generation that the object has by now, whichever one the pass is about.
func (p *pass) flush(ctx context.Context) error {
	if !equality.Semantic.DeepEqual(p.hr.Status.Conditions, p.written.Status.Conditions) {
		live := &helmv2.HelmRelease{}
		if err := p.live.Get(ctx, client.ObjectKeyFromObject(p.hr), live); err != nil {
			return err
		}
		stamped := live.DeepCopy()
		stamped.Status.Conditions = slices.Clone(p.hr.Status.Conditions)
		for i := range stamped.Status.Conditions {
			condition := &stamped.Status.Conditions[i]
			if old := meta.FindStatusCondition(p.written.Status.Conditions, condition.Type); old == nil || *old != *condition {
				condition.ObservedGeneration = live.Generation
			} else if current := meta.FindStatusCondition(live.Status.Conditions, condition.Type); current != nil {
				*condition = *current
			}
		}
		if err := p.live.Status().Patch(ctx, stamped, client.MergeFrom(live)); err != nil {
			return err
		}
		p.written.Status.Conditions = slices.Clone(p.hr.Status.Conditions)
		time.Sleep(dwell)
	}
	if equality.Semantic.DeepEqual(p.hr.Status, p.written.Status) {
		return nil
	}
	before := p.written
	p.written = p.hr.DeepCopy()
	return p.live.Status().Patch(ctx, p.hr.DeepCopy(), client.MergeFrom(before))
}
