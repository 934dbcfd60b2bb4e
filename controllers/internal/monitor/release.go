package monitor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	rcommon "helm.sh/helm/v4/pkg/release/common"
	"helm.sh/helm/v4/pkg/storage"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

// parallelReads is how many objects of one release are read at once.
const parallelReads = 8

// release is what is known of a running Helm revision and its objects, from reads and from watches. It is safe for
// concurrent use.
type release struct {
	client   *target.Client
	key      types.NamespacedName
	revision appv1.Revision
	number   int
	// changed is called, and must not block, when there is something to read or to collect.
	changed func()

	mu     sync.Mutex
	record source
	// status is that of the Helm revision, or empty if its record is gone.
	status rcommon.Status
	// superseded is set once Helm's storage holds something else than this revision.
	superseded bool
	objects    []*followed
	// since holds the problems that there have been since the last collect, however briefly. lostAt is when the first
	// loss among them was seen.
	since  problems
	lostAt time.Time
	// gateReadAt is when the last read for a gate began.
	gateReadAt time.Time
}

// source is how the state of an object or a record is learnt.
type source struct {
	uid     types.UID
	version string
	// updates counts the states that were taken in.
	updates int
	// stale is set while it has to be read.
	stale bool
	// unsubscribe is set once a watch was asked for, watched while that works, and watchErr while it fails.
	unsubscribe func()
	watched     bool
	watchErr    error
}

type followed struct {
	object
	source
	// read is set once the object has been. A shared watch may lag, so earlier events can date from its delivery.
	read bool
}

// take reports whether a state, which is nil for none, is no older than the known one. Reads and events race.
func (s *source) take(state metav1.Object) bool {
	if state != nil && state.GetUID() == s.uid && kube.Newer(s.version, state.GetResourceVersion()) {
		return false
	}
	if s.updates++; state != nil {
		s.uid, s.version = state.GetUID(), state.GetResourceVersion()
	}
	return true
}

func newRelease(app *appv1.App, to backend.Release, running *backend.Running, changed func()) *release {
	r := &release{client: to.Target, key: to.Key, revision: running.Revision, number: running.Number, changed: changed, record: source{stale: true}}
	var judged []health.Object
	if delivery.AwaitsReadiness(app) {
		judged = running.Judged(delivery.HealthChecks(app))
	}
	if delivery.WatchesAllWorkloads(app) {
		for _, o := range running.Objects {
			if judge.IsWorkload(o.GVK.GroupKind()) && o.Name != "" && !slices.ContainsFunc(judged, func(j health.Object) bool { return j.GVK == o.GVK && j.Namespace == o.Namespace && j.Name == o.Name }) {
				r.objects = append(r.objects, &followed{object: object{Object: o, unjudged: true}, source: source{stale: true}})
			}
		}
	}
	for _, o := range judged {
		had := o.Replicas
		if app.Status.Delivery.Unhealthy != "" {
			had = math.MaxInt64 // How many Pods it had before is not known here, so all that it wants count.
		}
		r.objects = append(r.objects, &followed{object: object{Object: o, replicas: judge.NewReplicas(had)}, source: source{stale: true}})
	}
	return r
}

// read reads the record and the objects that are wanted.
func (r *release) read(ctx context.Context, wanted func(*source) bool) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var group errgroup.Group
	group.SetLimit(parallelReads)
	start := func(s *source, read func(updates int) error) {
		r.mu.Lock()
		skip, updates := !wanted(s), s.updates
		s.stale = s.stale && skip
		r.mu.Unlock()
		if skip {
			return
		}
		group.Go(func() error {
			err := work.Recover(func() error { return read(updates) })
			// One object that cannot be read must not hide the others, unless none can be.
			if target.IsUnreachable(err) {
				cancel(err)
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			s.stale = s.stale || err != nil
			return err
		})
	}
	r.mu.Lock()
	unwatched := r.record.uid != "" && (r.record.stale || !r.record.watched)
	r.mu.Unlock()
	start(&r.record, func(int) error { return r.readRecord(ctx, unwatched) })
	for _, o := range r.objects {
		start(&o.source, func(updates int) error { return r.readObject(ctx, o, updates) })
	}
	err := group.Wait()
	return cmp.Or(context.Cause(ctx), err)
}

var secrets = corev1.SchemeGroupVersion.WithResource("secrets")

// getRecord returns the metadata of a Helm revision's record, or nil if there is none.
func (r *release) getRecord(ctx context.Context, number int) (*metav1.PartialObjectMetadata, error) {
	name := fmt.Sprintf("%s.%s.v%d", storage.HelmStorageType, r.key.Name, number)
	record, err := r.client.Metadata().Resource(secrets).Namespace(r.key.Namespace).Get(ctx, name, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading release %s: %w", r.key, err)
	}
	return record, nil
}

// readRecord also looks for a next record if the watch may have missed one. A failed upgrade leaves this one as it is.
func (r *release) readRecord(ctx context.Context, unwatched bool) error {
	if unwatched {
		if next, err := r.getRecord(ctx, r.number+1); err != nil {
			return err
		} else if next != nil {
			r.seeRecord(next, false)
		}
	}
	record, err := r.getRecord(ctx, r.number)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.status = ""; record != nil {
		// A cluster that was restored from a backup holds the same releases under other UIDs.
		r.superseded = r.superseded || r.record.uid != "" && r.record.uid != record.UID
		r.status, r.record.uid = rcommon.Status(record.Labels["status"]), record.UID
	}
	r.superseded = r.superseded || r.status != rcommon.StatusDeployed && r.status != rcommon.StatusUninstalling
	return nil
}

func (r *release) readObject(ctx context.Context, o *followed, updates int) error {
	if r.stillEstablished(ctx, o) {
		return nil
	}
	u, err := health.Get(ctx, r.client, o.Object)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Versions cannot order an absence, or two objects of one name. So if an event came meanwhile, read again.
	o.stale = o.stale || o.updates != updates && (u == nil || u.GetUID() != o.uid)
	if o.updates == updates {
		o.version = "" // A read that has raced with nothing is the truth, even if etcd was restored to lower versions.
	}
	if u == nil && o.take(nil) || u != nil && o.take(u) {
		r.see(o, u)
	}
	o.read = true
	return nil
}

// stillEstablished spares reading a CRD's schema again, which can take megabytes. One that was established stays so.
func (r *release) stillEstablished(ctx context.Context, o *followed) bool {
	r.mu.Lock()
	uid, established := o.uid, o.GVK.GroupKind() == crdKind && o.hasStatus && !o.worthWatching()
	r.mu.Unlock()
	if !established {
		return false
	}
	crd, err := r.client.Metadata().Resource(crdKind.WithVersion("v1").GroupVersion().WithResource("customresourcedefinitions")).Get(ctx, o.Name, metav1.GetOptions{})
	return err == nil && crd.UID == uid && crd.DeletionTimestamp == nil
}

// see needs the lock.
func (r *release) see(o *followed, u *unstructured.Unstructured) {
	before, wasGone := o.problems, o.gone
	if o.see(u); o.read && (o.problems != before || o.gone != wasGone) {
		if r.since.lost == "" {
			r.lostAt = time.Now()
		}
		r.since = r.since.or(o.problems)
		r.changed()
	}
}

// summary is the state of a release.
type summary struct {
	problems
	status       rcommon.Status
	superseded   bool
	workloadGone bool
	// stale is set if something has to be read, and watched if every workload's watch works. watchErr may say why not.
	stale, watched bool
	watchErr       error
}

func (r *release) summary() summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := summary{status: r.status, superseded: r.superseded, stale: r.record.stale, watched: true}
	for _, o := range r.objects {
		if s.stale = s.stale || o.stale; o.read {
			s.problems, s.workloadGone = s.or(o.problems), s.workloadGone || o.gone && o.isWorkload()
		}
		if o.isWorkload() && !o.watched {
			s.watched, s.watchErr = false, cmp.Or(s.watchErr, o.watchErr)
		}
	}
	return s
}

// collect returns the problems that there have been since it was last called, and when the first loss among them was
// seen. Without one, that is now.
func (r *release) collect() (since problems, lostAt time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if since, r.since = r.since, (problems{}); since.lost == "" {
		return since, time.Now()
	}
	return since, r.lostAt
}

// accept makes what the workloads have lost by now no loss any more.
func (r *release) accept() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range r.objects {
		o.accept()
	}
}
