package localcluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
)

// Recorder notes what reaches the cluster's workloads and Helm's storage. Tests judge order by it, because it
// owes nothing to what Strata says of itself.
//
// It misses only what is undone while its watch is broken, as after a restart of the API server. A deletion in
// such a gap has the ResourceVersion of the object's last known state.
type Recorder struct {
	client metadata.Interface

	mu     sync.Mutex
	last   map[string]map[objectKey]*object // by namespace
	events map[string]Events                // by namespace
}

func newRecorder(client metadata.Interface) *Recorder {
	return &Recorder{client: client, last: map[string]map[objectKey]*object{}, events: map[string]Events{}}
}

// Events returns what has happened so far in a namespace, or in all if it is empty, in etcd's order.
func (r *Recorder) Events(namespace string) Events {
	r.mu.Lock()
	events := slices.Clone(r.events[namespace])
	if namespace == "" {
		for _, some := range r.events {
			events = append(events, some...)
		}
	}
	r.mu.Unlock()
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Compare(a.ResourceVersion, b.ResourceVersion) })
	return events
}

// Sync waits until the recorder has caught up with the present state of a namespace, or of all if it is empty.
func (r *Recorder) Sync(ctx context.Context, namespace string) error {
	for kind, resource := range resources {
		var options metav1.ListOptions
		if kind == ReleaseRecord {
			options.LabelSelector = releaseRecordSelector
		}
		list, err := r.client.Resource(resource).Namespace(namespace).List(ctx, options)
		if err != nil {
			return fmt.Errorf("listing %s: %w", resource.Resource, err)
		}
		err = wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
			return r.caughtUp(kind, namespace, list), nil
		})
		if err != nil {
			return fmt.Errorf("waiting for the watch on %s: %w", resource.Resource, err)
		}
	}
	return nil
}

func (r *Recorder) caughtUp(kind Kind, namespace string, list *metav1.PartialObjectMetadataList) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	listed := map[objectKey]bool{}
	for i := range list.Items {
		item := &list.Items[i]
		key := objectKey{kind, item.Namespace, item.Name}
		listed[key] = true
		if o := r.last[item.Namespace][key]; o == nil || version(o.ResourceVersion) < version(item.ResourceVersion) {
			return false
		}
	}
	for ns, objects := range r.last {
		if namespace != "" && ns != namespace {
			continue
		}
		for key, o := range objects {
			missedDeletion := !listed[key] && o.DeletionTimestamp == nil && version(o.ResourceVersion) <= version(list.ResourceVersion)
			if key.kind == kind && missedDeletion {
				return false
			}
		}
	}
	return true
}

// present returns the objects that existed when last seen.
func (r *Recorder) present() []*object {
	r.mu.Lock()
	defer r.mu.Unlock()
	var all []*object
	for _, objects := range r.last {
		for _, o := range objects {
			if o.DeletionTimestamp == nil {
				all = append(all, o)
			}
		}
	}
	return all
}

func (r *Recorder) observe(o *object, deleted bool) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	note := func(what EventType, o *object) {
		r.events[o.Namespace] = append(r.events[o.Namespace], newEvent(what, o, now))
	}
	if r.last[o.Namespace] == nil {
		r.last[o.Namespace] = map[objectKey]*object{}
	}
	old := r.last[o.Namespace][o.key()]
	if old != nil && old.DeletionTimestamp != nil {
		old = nil
	}

	if deleted {
		if old == nil || old.UID != o.UID {
			return
		}
		note(Deleted, o)
		// It is remembered, so that Sync can tell an object that has gone from one that has yet to be seen.
		gone := *o
		gone.DeletionTimestamp = &metav1.Time{Time: now}
		r.last[o.Namespace][o.key()] = &gone
		return
	}
	if old != nil && old.UID != o.UID {
		note(Deleted, old)
		old = nil
	}
	for _, what := range differences(old, o) {
		note(what, o)
	}
	r.last[o.Namespace][o.key()] = o
}

func differences(old, o *object) []EventType {
	var found []EventType
	switch {
	case old == nil:
		found = append(found, Created)
	case o.templateHash != old.templateHash:
		found = append(found, Restarted)
	case o.Generation != old.Generation, o.Labels["status"] != old.Labels["status"]:
		found = append(found, Updated)
	case old.ready && !o.ready, o.failed && !old.failed:
		found = append(found, Unready)
	}
	if o.ready && (old == nil || !old.ready || o.Generation != old.Generation) {
		found = append(found, Ready)
	}
	return found
}

// version reads a resourceVersion as what it is on this cluster: etcd's revision, which orders all writes.
func version(resourceVersion string) uint64 {
	n, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return n
}
