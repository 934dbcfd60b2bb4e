// Package catalog finds and fetches charts, and shares what it has fetched among all Apps.
package catalog

import (
	"cmp"
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// Source is a Catalog and the data of the Secret that its secretRef names. Neither is modified.
type Source struct {
	Catalog *appv1.Catalog
	Secret  map[string][]byte
}

// Repository is how a chart was reached.
type Repository struct {
	// URL is the mirror that served the chart, without user information.
	URL string
	// OCI says that the chart is in a registry. An index may point to one, so URL need not begin with oci://.
	OCI bool
	// PlainHTTP says that the registry, on loopback, does not speak TLS.
	PlainHTTP bool
	// Internal says that the mirror has no index.
	Internal bool
	// Entry and Version are the chart's name and version as the repository spells them.
	Entry   string
	Version string
	// Tag and Digest name the chart's manifest in a registry, or the image index that holds it.
	Tag    string
	Digest string
	// ChartURL is the archive's URL, or oci://host/path/name without the tag.
	ChartURL string
	// Credentials are those for the registry if OCI is set, else for URL.
	Credentials Credentials
}

// Options configure a Cache.
type Options struct {
	// Interval is how long what a repository said is believed. The default is five minutes.
	Interval time.Duration
}

const (
	defaultInterval = 5 * time.Minute
	// indexBudget and chartBudget are the bytes kept. The least recently used entry goes first.
	indexBudget = 128 << 20
	chartBudget = 64 << 20
	// maxCatalogs bounds what is remembered per Catalog: its connections and its mirror.
	maxCatalogs = 4096
)

// timing holds the durations that tests shorten.
type timing struct {
	// hedge is how long a mirror has to itself before the next is asked too.
	hedge time.Duration
	// silence is how long a repository may send nothing.
	silence time.Duration
	// pause is the least time between two requests for one thing.
	pause time.Duration
	// staleAfter is how long to wait for a repository before an expired chart is returned from memory.
	staleAfter time.Duration
}

var defaultTiming = timing{hedge: 3 * time.Second, silence: 30 * time.Second, pause: time.Second, staleAfter: 2 * time.Second}

// Cache fetches indexes and charts once for all callers. Two Sources share an entry only if they have
// the same URL and the same credentials. It is safe for concurrent use.
//
// Every error of its methods is an *Error, or the error of the caller's context.
type Cache struct {
	interval time.Duration
	timing   timing
	indexes  *memo[*index]
	charts   *memo[fetched]
	mirrors  *lru.Cache[string, *mirror]
	// inUse maps all of a Source's mirror keys to the position of the one in use.
	inUse   *lru.Cache[string, int]
	parsing parseLimiter
}

// NewCache returns an empty Cache.
func NewCache(options Options) *Cache { return newCache(options, defaultTiming) }

func newCache(options Options, timing timing) *Cache {
	// New fails only on a size below 1.
	mirrors, _ := lru.New[string, *mirror](maxCatalogs)
	inUse, _ := lru.New[string, int](maxCatalogs)
	return &Cache{
		interval: cmp.Or(max(options.Interval, 0), defaultInterval),
		timing:   timing,
		indexes:  newMemo[*index](indexBudget, timing.pause),
		charts:   newMemo[fetched](chartBudget, timing.pause),
		mirrors:  mirrors,
		inUse:    inUse,
		parsing:  newParseLimiter(),
	}
}

// Resolve returns the exact version that version stands for. An exact version stands for itself, and costs nothing.
//
// A range stands for its newest match, as of the latest wall-clock multiple of the interval or later. While deployed
// fits the range the result is never older, even if the repository has dropped that version.
func (c *Cache) Resolve(ctx context.Context, source Source, name, version, deployed string) (string, error) {
	if err := checkRequest(name, version); err != nil {
		return "", err
	}
	constraint := parseRange(version)
	if constraint == nil {
		return version, nil
	}
	since := time.Now().Truncate(c.interval)
	ask := func(needsChart bool) (string, error) {
		return tryMirrors(ctx, c, source, func(ctx context.Context, m *mirror) (string, error) {
			found, err := c.find(ctx, m, name, version, since, func(entries []entry) (entry, bool) {
				found, ok := newest(m.candidates(entries), constraint, deployed)
				return found, ok && (len(entries) > 0 || !needsChart)
			})
			return found.version, err
		})
	}
	// A mirror that lacks the chart must not answer with deployed while another has newer versions, or is down.
	found, err := ask(true)
	if isMissing(err) && Matches(version, deployed) {
		return ask(false)
	}
	return found, err
}

// Get returns an exact version of a chart. A chart that is in memory is returned even while its repository is down.
// One that the helm command would not install is refused.
func (c *Cache) Get(ctx context.Context, source Source, name, version string) (*Chart, Repository, error) {
	return c.get(ctx, source, name, version, freshness{since: time.Now().Add(-c.interval), staleAfter: c.timing.staleAfter})
}

// Refresh is Get for a retry: it asks the repository again, at a limited rate, and so notices a chart that was
// published anew or a mirror that has gone down.
func (c *Cache) Refresh(ctx context.Context, source Source, name, version string) (*Chart, Repository, error) {
	chart, repository, err := c.get(ctx, source, name, version, freshness{since: time.Now().Add(-c.timing.pause)})
	if isDown(err) {
		if mirrors, err := c.mirrorsOf(source); err == nil {
			for _, m := range mirrors {
				if known, ok := c.charts.peek(chartKey(m, name, version)); ok && known.chart.uninstallable == nil {
					return known.chart, known.repository, nil
				}
			}
		}
	}
	return chart, repository, err
}

func (c *Cache) get(ctx context.Context, source Source, name, version string, want freshness) (*Chart, Repository, error) {
	if err := checkRequest(name, version); err != nil {
		return nil, Repository{}, err
	}
	recent := freshness{since: time.Now().Add(-c.timing.pause)}
	got, err := tryMirrors(ctx, c, source, func(ctx context.Context, m *mirror) (got fetched, err error) {
		// A refused chart stays in the cache, so that asking whether it has been published anew costs no download.
		for _, want := range []freshness{want, recent} {
			if got, err = c.getFrom(ctx, m, name, version, want); err != nil {
				break
			}
			if err = got.chart.uninstallable; err == nil {
				break
			}
		}
		return got, err
	})
	return got.chart, got.repository, err
}

func (c *Cache) getFrom(ctx context.Context, m *mirror, name, version string, want freshness) (fetched, error) {
	return c.charts.get(ctx, chartKey(m, name, version), want, func(ctx context.Context, known fetched) (fetched, error) {
		began := time.Now()
		got, err := c.fetch(ctx, m, request{name: name, version: version, since: want.since, known: known})
		if err == nil {
			// Once admitted, the chart is asked for as it spells its own version.
			c.charts.offer(chartKey(m, name, got.chart.Version), got, began)
		}
		return got, err
	})
}

func chartKey(m *mirror, name, version string) string {
	return m.key + "\x00" + name + "\x00" + version
}

// parseLimiter bounds the memory of parsing: it takes one large and one huge input at a time. The two have
// separate queues, so that an ordinary index never waits the many seconds that a huge one takes.
type parseLimiter struct{ large, huge chan struct{} }

func newParseLimiter() parseLimiter {
	return parseLimiter{make(chan struct{}, 1), make(chan struct{}, 1)}
}

func (p parseLimiter) acquire(ctx context.Context, size int64) (done func(), err error) {
	const large, huge = 1 << 20, 12 << 20
	if size < large {
		return func() {}, nil
	}
	queue := p.large
	if size >= huge {
		queue = p.huge
	}
	select {
	case queue <- struct{}{}:
		return func() { <-queue }, nil
	case <-ctx.Done():
		return nil, down(appv1.ReleaseChartPullFailed, "timed out behind other large downloads")
	}
}
