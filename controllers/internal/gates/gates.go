// Package gates reads the earlier layers on the target cluster when a change is about to begin.
//
// The scheduler admits by the Apps' status, which is only as current as a watch, and an admission can wait for a
// deployer for any length of time. So the reading is made by the process that is about to write.
package gates

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/monitor"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/fair"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/target"
)

const (
	// maxAge is how old a reading may be when a change begins, so that nothing in it is older than 5 s.
	maxAge = 5*time.Second - monitor.MaxReuse
	// timeout bounds a reading.
	timeout = 30 * time.Second
	// parallelMembers is how many releases one reading reads at once.
	parallelMembers = 32
	clusterIndex    = "cluster"
)

// Reader reads gates.
type Reader struct {
	*monitor.Watcher
	// Cache holds the Apps of this shard at least, and Selector selects those of all shards.
	Cache    client.Reader
	Selector labels.Selector
	Writer   client.StatusClient
	// Places bounds the readings that are under way. If a whole fleet read at once, each reading would be too old when
	// it ended, and be made again. One that waits for its place also serves the changes that come to need it meanwhile.
	Places fair.Places

	members singleflight.Group

	mu       sync.Mutex
	readings map[readingKey]*reading
}

// Index prepares a cache for a Reader.
func Index(ctx context.Context, c cache.Cache, trust placement.Trust) error {
	return c.IndexField(ctx, &appv1.App{}, clusterIndex, func(app client.Object) []string {
		return []string{placement.Of(app.(*appv1.App), trust).Cluster.String()}
	})
}

// InCluster selects a cluster's Apps from a cache that has the Index.
func InCluster(cluster types.NamespacedName) client.ListOption {
	return client.MatchingFields{clusterIndex: cluster.String()}
}

// readingKey is equal for the changes that one pass of the scheduler has admitted behind the same gates. They share a
// reading, which so never begins before their admission.
type readingKey struct {
	cluster           types.NamespacedName
	namespace, secret string
	admitted          int64
	gates             string
}

type reading struct {
	// The rest is set once done is closed.
	done         chan struct{}
	began, ended time.Time
	evidence     delivery.Evidence
	err          error
}

// serves reports whether the reading will do for someone who asks now. What holds a change is soon read again.
func (r *reading) serves() bool {
	if r.evidence.Hold != nil {
		return time.Since(r.ended) < time.Second
	}
	return r.ended.IsZero() || r.err == nil && time.Since(r.began) <= maxAge
}

// Prepare starts the reading that Read will need.
func (r *Reader) Prepare(ctx context.Context, app *appv1.App, on *target.Client) {
	r.start(ctx, app, on)
}

// Read returns what is true now on the App's cluster, and in the stages before it.
func (r *Reader) Read(ctx context.Context, app *appv1.App, on *target.Client) (delivery.Evidence, error) {
	// Other clusters can take long, so they come first.
	stage := r.readStages(ctx, app)
	evidence, err := r.readLayers(ctx, app, on)
	evidence.Hold = cmp.Or(stage, evidence.Hold)
	return evidence, err
}

func (r *Reader) readLayers(ctx context.Context, app *appv1.App, on *target.Client) (delivery.Evidence, error) {
	for again := false; ; again = true {
		found := r.start(ctx, app, on)
		select {
		case <-ctx.Done():
			return delivery.Evidence{}, ctx.Err()
		case <-found.done:
		}
		// Where every reading takes longer than maxAge, one that has just ended is the best that there can be.
		if found.err != nil || found.evidence.Hold != nil || time.Since(found.began) <= maxAge || again && time.Since(found.ended) < time.Second {
			return found.evidence, found.err
		}
	}
}

// StillHolds returns what stands against the App's withdrawn admission now, if it has one.
func (r *Reader) StillHolds(ctx context.Context, app *appv1.App, on *target.Client) *appv1.Hold {
	if s := &app.Status; s.Delivery.Held == nil || s.Admission.At == nil {
		return nil
	}
	evidence, err := r.Read(ctx, app, on)
	if err != nil {
		return app.Status.Delivery.Held
	}
	return evidence.Hold
}

func (r *Reader) start(ctx context.Context, app *appv1.App, on *target.Client) *reading {
	at, admission := r.Accepted(app), &app.Status.Admission
	key := readingKey{at.Cluster, app.Namespace, at.KubeConfigSecret, admission.At.UnixMicro(), fmt.Sprint(admission.Gates)}
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := r.readings[key]; last != nil && last.serves() {
		return last
	}
	next := &reading{done: make(chan struct{})}
	if r.readings == nil {
		r.readings = map[readingKey]*reading{}
	}
	r.readings[key] = next
	go func() {
		// Others wait for it too, so it must not end with the App that began it.
		ctx := context.WithoutCancel(ctx)
		defer r.Places.Take(ctx, r.Turn(app))()
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		began := time.Now()
		evidence, err := r.read(ctx, app, on, began)
		r.mu.Lock()
		defer r.mu.Unlock()
		next.evidence, next.err, next.began, next.ended = evidence, err, began, time.Now()
		close(next.done)
		time.AfterFunc(maxAge, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.readings[key] == next {
				delete(r.readings, key)
			}
		})
	}()
	return next
}

func (r *Reader) read(ctx context.Context, app *appv1.App, on *target.Client, since time.Time) (evidence delivery.Evidence, _ error) {
	var group errgroup.Group
	group.SetLimit(parallelMembers)
	group.Go(func() (err error) {
		evidence.ClusterID, err = on.ClusterID(ctx, since)
		return err
	})
	candidates, err := r.candidates(ctx, app)
	if err != nil {
		evidence.Hold = &appv1.Hold{Blocker: appv1.Blocker{Kind: "App", Detail: text.ForStatus("its Apps cannot be listed: " + err.Error())}}
	}
	gating := r.Gating(app, candidates)
	details := make([]string, len(gating))
	for i, g := range gating {
		group.Go(func() error {
			err := work.Recover(func() (err error) {
				details[i], err = r.readOne(ctx, g, since)
				return err
			})
			if err != nil {
				details[i] = "cannot be read on the cluster"
			}
			// Another namespace's error is not this App's to show. That App's own condition Healthy has it.
			if err != nil && g.App.Namespace == app.Namespace {
				details[i] += ": " + r.Redact(ctx, g.App, target.Explain(err).Error())
			}
			return nil
		})
	}
	err = group.Wait()
	for i, g := range gating {
		if details[i] != "" {
			evidence.Hold = cmp.Or(evidence.Hold, g.Hold(details[i]))
		}
	}
	return evidence, err
}

// readOne returns what is wrong with a member or an expected object, or "".
func (r *Reader) readOne(ctx context.Context, g delivery.Gating, since time.Time) (string, error) {
	if g.Expected != nil {
		problem, err := r.ReadExpected(ctx, g.App, *g.Expected)
		if problem != "" {
			problem = "expected, but " + problem
		}
		return problem, err
	}
	if s := &g.App.Status; s.Delivery.Unhealthy != "" && !s.InFlight() && delivery.AwaitsReadiness(g.App) {
		return string(monitor.Unhealthy), nil
	}
	// The tenants behind one platform all ask at once. A read serves whoever asked before it began.
	for {
		result, err, _ := r.members.Do(string(g.App.UID), func() (any, error) {
			began := time.Now()
			finding, err := r.readMember(ctx, g.App)
			return memberReading{began, finding}, err
		})
		if read := result.(memberReading); !read.began.Before(since) || ctx.Err() != nil {
			return string(read.finding), cmp.Or(err, ctx.Err())
		}
	}
}

type memberReading struct {
	began   time.Time
	finding monitor.Finding
}

func (r *Reader) readMember(ctx context.Context, app *appv1.App) (monitor.Finding, error) {
	finding, monitored, err := r.Watcher.Read(ctx, app)
	// The member's own deployer must find out too, but would take a running helm command for one that has crashed.
	if finding != monitor.Fit && finding != monitor.Changing && !monitored && readiness.Running(&app.Status) &&
		time.Since(times.Of(app.Status.Delivery.RecheckAt)).Abs() > time.Minute {
		member := app.DeepCopy()
		member.Status.Delivery.RecheckAt = new(metav1.NowMicro())
		_ = r.Writer.Status().Update(ctx, member) // The next reading repeats a write that has failed.
	}
	return finding, err
}

// candidates returns Apps among which are all that the App's gates speak of.
func (r *Reader) candidates(ctx context.Context, app *appv1.App) (all []appv1.App, _ error) {
	gates := app.Status.Admission.Gates
	if gates == nil {
		return nil, nil
	}
	list := func(from client.Reader, options ...client.ListOption) error {
		var apps appv1.AppList
		err := from.List(ctx, &apps, options...)
		all = append(all, apps.Items...)
		return err
	}
	if !gates.OtherShards {
		err := list(r.Cache, InCluster(r.Accepted(app).Cluster), client.UnsafeDisableDeepCopy)
		if err == nil && gates.PlatformPriorities != nil {
			err = list(r.Cache, InCluster(r.Trust.Platform()), client.UnsafeDisableDeepCopy)
		}
		return all, err
	}
	for _, namespace := range gates.Namespaces {
		if err := list(r.Live, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: r.Selector}); err != nil {
			return nil, err
		}
	}
	return all, nil
}
