package gates

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
)

// readStages reads, each on its own cluster, the Apps of earlier stages that the App's admission rests on. Their status
// may date from before Strata was stopped. It returns what stands against the first that is unfit, or nil.
func (r *Reader) readStages(ctx context.Context, app *appv1.App) *appv1.Hold {
	promotion := app.Status.Admission.Promotion
	if promotion == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	holds, since := make([]*appv1.Hold, len(promotion.Apps)), time.Now()
	var reads sync.WaitGroup
	for i, ref := range promotion.Apps {
		// The status is not proof that a tenant's App may have this one read.
		if ref.Namespace != app.Namespace && !r.Trust.Trusts(ref.Namespace) {
			continue
		}
		reads.Go(func() {
			other, detail := &appv1.App{}, ""
			// The error is another App's, whose own condition Healthy has it.
			if work.Recover(func() (err error) {
				detail, err = r.readCounterpart(ctx, types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}, other, &app.Status, since)
				return err
			}) != nil {
				detail = "cannot be read"
			}
			if detail != "" {
				holds[i] = &appv1.Hold{Stage: true, Blocker: appv1.Blocker{Kind: "Cluster", Name: other.Status.Cluster, Detail: detail}}
			}
		})
	}
	reads.Wait()
	return cmp.Or(holds...)
}

func (r *Reader) readCounterpart(ctx context.Context, key types.NamespacedName, app *appv1.App, promoted *appv1.AppStatus, since time.Time) (string, error) {
	// It may belong to another shard.
	if r.Cache.Get(ctx, key, app) != nil {
		if err := r.Live.Get(ctx, key, app); err != nil {
			return "", client.IgnoreNotFound(err)
		}
	}
	// The scheduler may not be running to say so.
	if lack := delivery.LackOfPromotion(&app.Status, promoted); lack != "" {
		return lack, nil
	}
	return r.readOne(ctx, delivery.Gating{App: app}, since)
}
