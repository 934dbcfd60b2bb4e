package scheduling

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/window"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/snapshot"
)

// assumptionLife bounds how long a write of ours outranks the watch. Resource versions go backwards when etcd
// is restored, and the watch would then never seem to catch up.
const assumptionLife = time.Minute

// state is the scheduler's picture of the fleet: what the watches have shown, overlaid with its own writes.
// Without that overlay, a pass could miss the admissions of the pass before and overspend a batch.
type state struct {
	sync.RWMutex
	fleet    *snapshot.Fleet
	policies policy.Set
	windows  window.Set
	clusters map[types.NamespacedName]*cluster
	// assumed holds when we wrote each App whose write the watch has yet to show.
	assumed map[types.NamespacedName]time.Time
	// barriers holds those who wait for the watch to show an App's next version.
	barriers map[types.NamespacedName][]barrier
	// interested holds the clusters that ask after a HelmRelease, or another cluster's App, of each key.
	interested map[types.NamespacedName]sets.Set[types.NamespacedName]
	burst      burst
}

// cluster is what is kept of one cluster between passes.
type cluster struct {
	// stored is the newest ClusterLayers that is known to exist.
	stored *priorityv1.ClusterLayers
	// memory and paused outlive the ClusterLayers, so that deleting it opens no gate.
	memory priorityv1.ClusterLayersStatus
	paused bool
	// observed is set once a ClusterLayers has said whether the cluster is paused.
	observed bool
	// changes counts the events that concern the cluster, and decided is the count that its last pass had seen.
	changes, decided uint64
	interests        []types.NamespacedName
	census           *census

	// pacing belongs to the worker that reconciles the cluster, and needs no lock.
	pacing pacing
}

type barrier struct {
	after  string
	passed chan struct{}
}

func newState(settings priorityv1.Settings) *state {
	return &state{
		fleet:      snapshot.NewFleet(snapshot.TrustOf(settings)),
		clusters:   map[types.NamespacedName]*cluster{},
		assumed:    map[types.NamespacedName]time.Time{},
		barriers:   map[types.NamespacedName][]barrier{},
		interested: map[types.NamespacedName]sets.Set[types.NamespacedName]{},
	}
}

// cluster returns a cluster's record, which it creates if need be. The caller holds the lock.
func (s *state) cluster(key types.NamespacedName) *cluster {
	if s.clusters[key] == nil {
		s.clusters[key] = &cluster{}
	}
	return s.clusters[key]
}

// observe takes in an App from the watch, or its removal if app is nil. It returns the clusters that this concerns.
func (s *state) observe(key types.NamespacedName, app *appv1.App) []types.NamespacedName {
	s.Lock()
	defer s.Unlock()
	known := s.fleet.Get(key)
	if at, ok := s.assumed[key]; ok && app != nil && kube.Newer(known.ResourceVersion, app.ResourceVersion) && time.Since(at) < assumptionLife {
		return nil
	}
	delete(s.assumed, key)
	s.burst.note(known, app, time.Now())

	affected, from := slices.Concat(s.fleet.Affected(key), s.interested[key].UnsortedList()), s.fleet.ClusterOf(key)
	if app == nil {
		s.fleet.Delete(key)
	} else {
		s.fleet.Set(app)
	}
	if s.fleet.ClusterOf(key) != from {
		affected = append(affected, s.fleet.Affected(key)...)
	}
	s.noteChange(affected...)

	s.keepBarriers(key, func(b barrier) bool {
		if app == nil || kube.Newer(app.ResourceVersion, b.after) {
			close(b.passed)
			return false
		}
		return true
	})
	return affected
}

func (s *state) noteChange(clusters ...types.NamespacedName) {
	for _, key := range clusters {
		s.cluster(key).changes++
	}
}

// assume takes in an App that we have just written.
func (s *state) assume(app *appv1.App) {
	key := keys.Of(app)
	s.Lock()
	defer s.Unlock()
	if known := s.fleet.Get(key); known != nil && known.UID == app.UID && kube.Newer(app.ResourceVersion, known.ResourceVersion) {
		s.fleet.Set(app)
		s.assumed[key] = time.Now()
	}
}

// awaitNext returns a channel that is closed when the watch shows a version of the App after the given one,
// and a function that ends the wait.
func (s *state) awaitNext(app *appv1.App) (passed <-chan struct{}, cancel func()) {
	key := keys.Of(app)
	mine := barrier{after: app.ResourceVersion, passed: make(chan struct{})}
	s.Lock()
	defer s.Unlock()
	s.barriers[key] = append(s.barriers[key], mine)
	return mine.passed, func() {
		s.Lock()
		defer s.Unlock()
		s.keepBarriers(key, func(b barrier) bool { return b != mine })
	}
}

func (s *state) keepBarriers(key types.NamespacedName, keep func(barrier) bool) {
	if kept := slices.DeleteFunc(s.barriers[key], func(b barrier) bool { return !keep(b) }); len(kept) > 0 {
		s.barriers[key] = kept
	} else {
		delete(s.barriers, key)
	}
}

// observeLayers takes in a ClusterLayers that exists, and reports whether it is new or its pause has changed.
func (s *state) observeLayers(layers *priorityv1.ClusterLayers) bool {
	s.Lock()
	defer s.Unlock()
	c := s.cluster(keys.Of(layers))
	if c.stored != nil && kube.Newer(c.stored.ResourceVersion, layers.ResourceVersion) {
		return false
	}
	paused := layers.Paused()
	changed := c.stored == nil || paused != c.paused
	if c.memory.Clocks.LastChange.IsZero() {
		c.memory = layers.Status
	}
	if c.stored, c.paused, c.observed = layers, paused, true; changed {
		c.changes++
	}
	return changed
}

// forgetLayers notes that the ClusterLayers with that UID is gone.
func (s *state) forgetLayers(key types.NamespacedName, uid types.UID) {
	s.Lock()
	defer s.Unlock()
	if c := s.clusters[key]; c != nil && c.stored != nil && c.stored.UID == uid {
		c.stored = nil
	}
}

// setInterests records which keys the cluster asks after, and reports whether they have changed.
func (s *state) setInterests(key types.NamespacedName, interests []types.NamespacedName) bool {
	s.Lock()
	defer s.Unlock()
	c := s.cluster(key)
	if slices.Equal(c.interests, interests) {
		return false
	}
	for _, interest := range c.interests {
		if s.interested[interest].Delete(key).Len() == 0 {
			delete(s.interested, interest)
		}
	}
	for _, interest := range interests {
		if s.interested[interest] == nil {
			s.interested[interest] = sets.New[types.NamespacedName]()
		}
		s.interested[interest].Insert(key)
	}
	c.interests = interests
	return true
}
