package live

import (
	"context"
	"maps"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/times"
)

// leaseInterval is longer than a leader takes to renew. A watch would have every view redrawn at each renewal.
const leaseInterval = 5 * time.Second

func (f *Feed) followLeases(ctx context.Context) {
	for times.Sleep(ctx, leaseInterval) {
		f.readLeases(ctx)
	}
}

// readLeases finds the controllers that do not run. A Lease that cannot be read says nothing.
func (f *Feed) readLeases(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leaseInterval)
	defer cancel()
	vacant, renewals := map[types.NamespacedName]bool{}, map[types.NamespacedName]time.Time{}
	for key := range f.leaseKeys() {
		var lease coordinationv1.Lease
		if f.leases.Get().Namespace(key.Namespace).Resource("leases").Name(key.Name).Do(ctx).Into(&lease) != nil {
			continue
		}
		if renewals[key] = times.Of(lease.Spec.RenewTime); isVacant(lease.Spec, f.renewals[key], time.Now()) {
			vacant[key] = true
		}
	}
	if f.renewals = renewals; !maps.Equal(vacant, f.vacant) {
		f.update(func() { f.vacant = vacant })
	}
}

// isVacant takes a renewal since the last read for proof of a holder, however far apart the two clocks are.
func isVacant(lease coordinationv1.LeaseSpec, lastRenewal, now time.Time) bool {
	renewed := times.Of(lease.RenewTime)
	expired := now.Sub(renewed) > time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0))*time.Second
	return ptr.Deref(lease.HolderIdentity, "") == "" || expired && (lastRenewal.IsZero() || renewed.Equal(lastRenewal))
}

func (f *Feed) leaseKeys() map[types.NamespacedName]bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	keys := map[types.NamespacedName]bool{}
	add := func(cluster types.NamespacedName, name string) {
		if layers := f.layers.objects[cluster]; layers != nil && layers.Status.Settings.LeaderElect {
			keys[types.NamespacedName{Namespace: layers.Status.Settings.Namespace, Name: name}] = true
		}
	}
	for _, app := range f.apps.objects {
		cluster := types.NamespacedName{Namespace: app.Status.ClusterNamespace, Name: app.Status.Cluster}
		add(cluster, kube.SchedulerLease)
		add(cluster, kube.DeployerLease(app.Labels[appv1.ShardLabel]))
	}
	return keys
}
