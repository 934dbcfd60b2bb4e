package monitor

import (
	"context"
	"strconv"

	rcommon "helm.sh/helm/v4/pkg/release/common"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/pkg/health"
)

// subscribe starts the watches that are missing. Only the monitor's goroutine may call it, or unsubscribe.
func (r *release) subscribe(ctx context.Context, to *streams) error {
	add := func(s *source, in scope, name string, event func(client.Object, bool)) {
		s.unsubscribe = to.subscribe(in, &subscriber{client: r.client, name: name, event: event, reset: func(err error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			s.stale, s.watched, s.watchErr = true, err == nil, err
			r.changed()
		}})
	}
	if r.record.unsubscribe == nil {
		add(&r.record, scope{secrets, r.key.Namespace, true}, r.key.Name, r.seeRecord)
	}
	for _, o := range r.objects {
		r.mu.Lock()
		wanted := o.unsubscribe == nil && o.worthWatching()
		r.mu.Unlock()
		if !wanted {
			continue
		}
		in, err := r.locate(ctx, o.Object)
		if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
			continue // The object is missing, and so is read again before long.
		} else if err != nil {
			return err
		}
		add(&o.source, in, o.Name, func(state client.Object, deleted bool) {
			r.mu.Lock()
			defer r.mu.Unlock()
			if u, _ := state.(*unstructured.Unstructured); o.take(state) {
				if deleted {
					u = nil
				}
				r.see(o, u)
			}
		})
	}
	return nil
}

func (r *release) unsubscribe() {
	if r.record.unsubscribe != nil {
		r.record.unsubscribe()
	}
	for _, o := range r.objects {
		if o.unsubscribe != nil {
			o.unsubscribe()
		}
	}
}

// seeRecord takes in a change to any of the release's records. An operation that someone has begun counts only once
// it has ended: Strata would otherwise take it for one that has crashed, and step in.
func (r *release) seeRecord(record client.Object, deleted bool) {
	number, _ := strconv.Atoi(record.GetLabels()["version"])
	status := rcommon.Status(record.GetLabels()["status"])
	if number == r.number && (deleted || status == rcommon.StatusUninstalled) || number > r.number && !status.IsPending() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.superseded = true
		r.changed()
	}
}

func (r *release) locate(ctx context.Context, o health.Object) (scope, error) {
	mapping, err := r.client.Mapping(ctx, o.GVK)
	if meta.IsNoMatchError(err) {
		// A stored manifest may name a version that the cluster has dropped since.
		mapping, err = r.client.Mapping(ctx, o.GVK.GroupKind().WithVersion(""))
	}
	if err != nil {
		return scope{}, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		o.Namespace = ""
	}
	return scope{resource: mapping.Resource, namespace: o.Namespace}, nil
}
