package deployer

import (
	"context"
	"fmt"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/target"
)

// idleIntervals is how many catalog intervals pass between looks at a release that has nothing pending.
const idleIntervals = 12

// observer is an actor's memory of looking at its release.
type observer struct {
	observedFor observationKey
	// observeAt is when the next look is due. Zero is now.
	observeAt time.Time
	obstacles backoff
	// sighting is the last look, until it has been reported.
	sighting *sighting
	// strayed refuses a renamed kubeconfig Secret that does not lead to the release.
	strayed string
	// backendSnapshot is the snapshot that the backend refers to. It is nil until the release has been read.
	backendSnapshot *string
}

// observationKey holds what calls for a new look when it changes.
type observationKey struct {
	generation int64
	inputs     string
	// kubeConfig is the Secret's resourceVersion: a rotation may be what ends an obstacle.
	kubeConfig string
	cordon     appv1.ReleaseState
	// idle tells whether the long interval applies.
	idle bool
}

// sighting is one look at a release.
type sighting struct {
	backend.Observation
	// through is the backend that made the Observation.
	through appv1.Backend
	// obstacle, if set, says why there is no Observation.
	obstacle *obstacle
	// unready describes an object that is not ready, of a release that the status did not know.
	unready string
	// readyNodes is counted if an upgrade is pending.
	readyNodes int32
	target     *target.Client
}

func (p *pass) observeIfDue(ctx context.Context, at site, set inputs.Set) error {
	// While an operation runs, the storage shows half-done work.
	if p.operation != nil {
		return nil
	}
	key := observationKey{generation: p.app.Generation, inputs: set.Digest, cordon: cordonOf(p.app, time.Now()).State, idle: isIdle(p.app)}
	if set.KubeConfig != nil {
		key.kubeConfig = set.KubeConfig.Version.ResourceVersion
	}
	if p.observedFor.idle != key.idle && p.obstacles.failures == 0 && !p.observeAt.IsZero() {
		p.observeAt = p.nextObservation(key.idle)
	}
	p.observedFor.idle = key.idle
	if key != p.observedFor || !time.Now().Before(p.observeAt) {
		seen := p.observe(ctx, at)
		if p.waiting.Err() != nil {
			return errOutdated
		}
		p.observedFor = key
		p.saw(seen, at)
		if seen.Installation == appv1.InstallationAbsent && readiness.Running(&p.app.Status) {
			p.recheckCluster(ctx, p.app)
		}
	}
	p.wakeAt(p.observeAt)
	return nil
}

// saw takes note of a look at the release, and sets the time of the next.
func (p *pass) saw(seen *sighting, at site) {
	p.sighting, p.strayed = seen, ""
	if seen.obstacle != nil {
		p.metObstacle(seen.obstacle)
		return
	}
	if p.obstacles.failures > 0 {
		p.awaitHolder(backend.Owner{})
		p.obstacles.reset()
	}
	p.observeAt = p.nextObservation(p.observedFor.idle)
	if at.renamed && seen.Installation == appv1.InstallationAbsent && p.app.Status.Delivery.Installation != appv1.InstallationAbsent {
		p.sighting = nil
		p.strayed = fmt.Sprintf("the cluster cannot change: %s does not lead to the release %s, which was installed through Secret %s",
			kubeConfigOf(at.Placement), at.Release, p.app.Status.KubeConfigSecret)
		return
	}
	p.backendSnapshot = new(seen.Snapshot)
}

func (p *pass) metObstacle(o *obstacle) {
	p.obstacles.fail(time.Now(), clusterBackoff)
	p.observeAt = p.obstacles.until
	p.awaitHolder(o.holder)
}

// isIdle reports whether nothing is waiting to learn of a change to the release.
func isIdle(app *appv1.App) bool { return readiness.Current(&app.Status) && !isRange(app) }

func (p *pass) nextObservation(idle bool) time.Time {
	if idle {
		return time.Now().Add(idleIntervals * p.CatalogInterval)
	}
	return time.Now().Add(p.CatalogInterval)
}

func (p *pass) observe(ctx context.Context, at site) *sighting {
	seen, err := p.look(ctx, at)
	if err == nil {
		return seen
	}
	o := obstacleIn(err, at)
	if o == nil {
		o = obstaclef(appv1.ReasonFailed, "cannot read the release %s: %v", at.Release, target.Explain(err))
	}
	return &sighting{obstacle: o}
}

func (p *pass) look(ctx context.Context, at site) (*sighting, error) {
	through, err := p.backendOf(at)
	if err != nil {
		return nil, err
	}
	release, err := p.connect(p.waiting, p.app, at)
	if err != nil {
		return nil, err
	}
	defer p.computing.acquire(ctx)()
	observation, err := p.observeFree(p.waiting, through, release)
	if err == nil && at.presumed {
		release.Backend, err = p.originOf(p.waiting, release, observation)
	}
	if err == nil && release.Backend != at.backend {
		observation, err = p.observeFree(p.waiting, p.Backends[release.Backend], release)
	}
	if err != nil {
		return nil, err
	}
	seen := &sighting{Observation: observation, through: release.Backend, target: release.Target}
	if isNews(&p.app.Status, seen.Observation) && awaitsReadiness(p.app) {
		if seen.unready, err = health.Check(p.waiting, release.Target, seen.Running.Objects); err != nil {
			return nil, err
		}
	}
	return seen, nil
}

// countNodes adds the count of ready nodes to a sighting of a release that awaits an upgrade. Where they cannot
// be counted the scheduler falls back on the smallest batch.
func (p *pass) countNodes() {
	seen := p.sighting
	if seen == nil || seen.obstacle != nil || seen.Installation == appv1.InstallationAbsent || p.resolved.problem != nil {
		return
	}
	if seen.Installation == appv1.InstallationComplete && seen.Running != nil && seen.Running.Revision == p.resolved.revision {
		return
	}
	count, err := seen.target.ReadyNodes(p.waiting)
	if err != nil {
		p.logger().V(1).Info("Cannot count the ready nodes", "error", err.Error())
		count = p.app.Status.Delivery.ReadyNodes
	}
	seen.readyNodes = count
}
