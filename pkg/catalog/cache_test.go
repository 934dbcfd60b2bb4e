package catalog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/localcluster"
)

const never = time.Hour

// century is an interval whose boundary no test crosses.
const century = 100 * 365 * 24 * time.Hour

func testCache(tune ...func(*timing)) *Cache {
	quick := timing{hedge: never, silence: never, pause: time.Nanosecond, staleAfter: never}
	for _, change := range tune {
		change(&quick)
	}
	c := newCache(Options{Interval: century}, quick)
	c.indexes.maxPause, c.charts.maxPause = quick.pause, quick.pause
	return c
}

func sourceOf(urls ...string) Source {
	catalog := &appv1.Catalog{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}}
	for _, url := range urls {
		catalog.Spec.Repositories = append(catalog.Spec.Repositories, appv1.Repository{URL: url})
	}
	return Source{Catalog: catalog}
}

func (s Source) with(pairs ...string) Source {
	s.Secret = map[string][]byte{}
	for i := 0; i < len(pairs); i += 2 {
		s.Secret[pairs[i]] = []byte(pairs[i+1])
	}
	return s
}

func (s Source) withoutIndex() Source {
	s.Catalog.Labels = map[string]string{appv1.CatalogVisibilityLabel: "internal"}
	return s
}

func web(version string) localcluster.Chart { return localcluster.WorkloadChart("web", version) }

func serveVersions(t *testing.T, versions ...string) *localcluster.Repository {
	repository := localcluster.NewRepository()
	t.Cleanup(repository.Close)
	for _, version := range versions {
		repository.Add(web(version))
	}
	return repository
}

func mustGet(t *testing.T, c *Cache, source Source, version string) (*Chart, Repository) {
	t.Helper()
	chart, repository, err := c.Get(t.Context(), source, "web", version)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return chart, repository
}

func getError(t *testing.T, c *Cache, source Source, version string) error {
	_, _, err := c.Get(t.Context(), source, "web", version)
	return err
}

func failWith(reason appv1.Reason, state appv1.ReleaseState, cause string) types.GomegaMatcher {
	return And(MatchError(ContainSubstring(cause)), HaveField("Reason", reason), HaveField("State", state))
}

func TestEachChartIsFetchedOnce(t *testing.T) {
	g := NewWithT(t)
	repository, c := serveVersions(t, "1.0.0", "2.0.0"), testCache()
	var parsed sync.Map
	var callers sync.WaitGroup
	for i := range 1000 {
		callers.Go(func() {
			source := sourceOf(repository.URL)
			source.Catalog.Namespace = fmt.Sprint("org-", i)
			chart, _, err := c.Get(t.Context(), source, "web", []string{"1.0.0", "2.0.0"}[i%2])
			if err != nil {
				t.Error(err)
			} else if first, _ := parsed.LoadOrStore(chart.Version, chart); first != chart {
				t.Error("a chart was parsed twice")
			}
		})
	}
	callers.Wait()
	for _, file := range []string{"index.yaml", "web-1.0.0.tgz", "web-2.0.0.tgz"} {
		g.Expect(repository.Requests(file)).To(Equal(1), file)
	}
}

func TestExactVersions(t *testing.T) {
	repository, c := serveVersions(t, "1.0.0", "v1.0.0", "v2.0.0", "2.1.0+b7", "2.1.0+b8", "3.0.0-rc.1", "4.1.0", "4.1.5"), testCache()
	for wanted, want := range map[string]string{
		"2.0.0": "v2.0.0", "2.1.0": "2.1.0+b8", "v2.1.0+b7": "2.1.0+b7", "v3.0.0-rc.1": "3.0.0-rc.1", "4.1": "4.1.0",
	} {
		chart, reached := mustGet(t, c, sourceOf(repository.URL+"/"), wanted)
		NewWithT(t).Expect([]string{chart.Version, reached.Version}).To(HaveEach(want), wanted)
	}
	for _, wanted := range []string{"v1.0.0", "1.0.0"} {
		chart, _ := mustGet(t, c, sourceOf(repository.URL), wanted)
		NewWithT(t).Expect(chart.Version).To(Equal(wanted), "a version is first tried as written")
	}
}

func TestChartIsKnownByItsOwnVersionToo(t *testing.T) {
	repository, c := serveVersions(t, "v1.0.0+b7"), testCache()
	resolved, _ := mustGet(t, c, sourceOf(repository.URL), "1.0.0")
	repository.SetFault(localcluster.Down)
	admitted, _ := mustGet(t, c, sourceOf(repository.URL), resolved.Version)
	NewWithT(t).Expect(admitted).To(BeIdenticalTo(resolved))
}

func TestResolve(t *testing.T) {
	repository, c := serveVersions(t, "1.2.0", "v1.10.0", "1.9.0", "1.11.0-rc.1", "2.0.0"), testCache()
	for _, tc := range []struct{ version, deployed, want string }{
		{"7.0.0", "", "7.0.0"},
		{"1.x", "", "v1.10.0"},
		{"^1.2.0", "1.2.0", "v1.10.0"},
		{">=1.0.0-0 <2.0.0-0", "", "1.11.0-rc.1"},
		{"*", "", "2.0.0"},
		{"1.x", "1.12.0", "1.12.0"},
		{"3.x", "3.0.0", "3.0.0"},
		{"~1.2", "2.0.0", "1.2.0"},
	} {
		got, err := c.Resolve(t.Context(), sourceOf(repository.URL), "web", tc.version, tc.deployed)
		NewWithT(t).Expect(got, err).To(Equal(tc.want), "%+v", tc)
	}
	NewWithT(t).Expect(repository.Requests("index.yaml")).To(Equal(1))
}

func TestRangesFollowTheInterval(t *testing.T) {
	g := NewWithT(t)
	repository, c := serveVersions(t, "1.0.0"), testCache()
	resolve := func() (string, error) { return c.Resolve(t.Context(), sourceOf(repository.URL), "web", "1.x", "") }
	g.Expect(resolve()).To(Equal("1.0.0"))
	repository.Add(web("1.1.0"))
	g.Expect(resolve()).To(Equal("1.0.0"))
	c.interval = time.Nanosecond
	g.Expect(resolve()).To(Equal("1.1.0"))
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	full, empty := serveVersions(t, "1.0.0"), serveVersions(t)
	full.SetFile("web-3.0.0.tgz", web("1.0.0").Archive())
	for name, tc := range map[string]struct {
		source         Source
		chart, version string
		state          appv1.ReleaseState
		cause          string
	}{
		"chart":         {sourceOf(full.URL), "db", "1.0.0", appv1.ReleaseAppNotFound, "Catalog default/shop: chart db is not found in " + full.URL},
		"version":       {sourceOf(full.URL), "web", "2.0.0", appv1.ReleaseAppVersionNotFound, "the newest is 1.0.0"},
		"range":         {sourceOf(full.URL), "web", "2.x", appv1.ReleaseAppVersionNotFound, "version 2.x of chart web"},
		"empty index":   {sourceOf(empty.URL), "web", "1.0.0", appv1.ReleaseCatalogEmpty, "is empty"},
		"no version":    {sourceOf(full.URL), "web", "", appv1.ReleaseAppVersionNotFound, "set spec.version"},
		"odd version":   {sourceOf(full.URL), "web", "1/../x", appv1.ReleaseAppVersionNotFound, "neither a version nor a range"},
		"odd name":      {sourceOf(full.URL), "a/../web", "1.0.0", appv1.ReleaseAppNotFound, "not the name of a chart"},
		"file URL":      {sourceOf("file:///charts"), "web", "1.0.0", appv1.ReleaseIndexNotFound, "must begin with http://"},
		"no scheme":     {sourceOf("charts.example"), "web", "1.0.0", appv1.ReleaseIndexNotFound, "must begin with http://"},
		"internal":      {sourceOf(full.URL).withoutIndex(), "web", "2.0.0", appv1.ReleaseAppVersionNotFound, "web-2.0.0.tgz"},
		"no range":      {sourceOf(full.URL).withoutIndex(), "web", "1.x", appv1.ReleaseAppVersionNotFound, "give an exact version"},
		"other version": {sourceOf(full.URL).withoutIndex(), "web", "3.0.0", appv1.ReleaseAppVersionNotFound, "is version 1.0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			c := testCache()
			version, err := c.Resolve(t.Context(), tc.source, tc.chart, tc.version, "")
			if err == nil {
				_, _, err = c.Get(t.Context(), tc.source, tc.chart, version)
			}
			NewWithT(t).Expect(err).To(failWith(appv1.ReasonInvalid, tc.state, tc.cause))
		})
	}
}

func TestInternalCatalogNeedsNoIndex(t *testing.T) {
	g := NewWithT(t)
	repository := serveVersions(t, "1.0.0")
	_, reached := mustGet(t, testCache(), sourceOf(repository.URL).withoutIndex(), "v1.0.0")
	g.Expect(reached).To(Equal(Repository{
		URL: repository.URL, Internal: true, Entry: "web", Version: "1.0.0", ChartURL: repository.URL + "/web-1.0.0.tgz",
	}))
	g.Expect(repository.Requests("index.yaml")).To(BeZero())
}

func TestNewVersionIsFoundAtOnce(t *testing.T) {
	repository, c := serveVersions(t, "1.0.0"), testCache(func(t *timing) { t.pause = 200 * time.Millisecond })
	mustGet(t, c, sourceOf(repository.URL), "1.0.0")
	repository.Add(web("1.1.0"))
	mustGet(t, c, sourceOf(repository.URL), "1.1.0")
}

func TestFailuresAreRateLimited(t *testing.T) {
	g := NewWithT(t)
	repository, c := serveVersions(t), testCache(func(t *timing) { t.pause = never })
	repository.SetFault(localcluster.Throttle)
	for i := range 50 {
		err := getError(t, c, sourceOf(repository.URL), fmt.Sprintf("1.0.%d", i%5))
		g.Expect(err).To(failWith(appv1.ReasonFailed, appv1.ReleaseIndexNotFound, "429 Too Many Requests"))
	}
	g.Expect(repository.Requests("index.yaml")).To(Equal(1))
}

func TestMissingVersionsDoNotReloadACostlyIndex(t *testing.T) {
	g := NewWithT(t)
	repository, c := serveVersions(t, "1.0.0"), testCache()
	c.indexes.maxPause, c.indexes.costFactor = never, 1e6
	for i := range 50 {
		g.Expect(getError(t, c, sourceOf(repository.URL), fmt.Sprintf("2.0.%d", i))).To(MatchError(isMissing, "isMissing"))
	}
	g.Expect(repository.Requests("index.yaml")).To(Equal(1))
}

func TestKnownChartOutlivesItsRepository(t *testing.T) {
	for name, fault := range map[string]localcluster.Fault{"down": localcluster.Down, "hanging": localcluster.Hang} {
		t.Run(name, func(t *testing.T) {
			repository, c := serveVersions(t, "1.0.0"), testCache(func(t *timing) { t.staleAfter = 10 * time.Millisecond })
			before, _ := mustGet(t, c, sourceOf(repository.URL), "1.0.0")
			c.interval = time.Nanosecond
			repository.SetFault(fault)
			after, _ := mustGet(t, c, sourceOf(repository.URL), "1.0.0")
			NewWithT(t).Expect(after).To(BeIdenticalTo(before))
		})
	}
}

func TestRefresh(t *testing.T) {
	for _, internal := range []bool{false, true} {
		g := NewWithT(t)
		first, second, c := serveVersions(t, "1.0.0"), serveVersions(t, "1.0.0"), testCache()
		source := sourceOf(first.URL, second.URL)
		if internal {
			source = source.withoutIndex()
		}
		refresh := func() (*Chart, string) {
			chart, reached, err := c.Refresh(t.Context(), source, "web", "1.0.0")
			g.Expect(err).NotTo(HaveOccurred())
			return chart, reached.URL
		}
		original, _ := mustGet(t, c, source, "1.0.0")
		same, _ := refresh()
		g.Expect(same).To(BeIdenticalTo(original), "an unchanged chart is not parsed again")

		first.Add(web("1.0.0").With("values.yaml", "mended: true"))
		mended, _ := refresh()
		g.Expect(mended.Helm().Values).To(HaveKey("mended"))

		first.SetFault(localcluster.Down)
		_, url := refresh()
		g.Expect(url).To(Equal(second.URL))

		second.SetFault(localcluster.Down)
		kept, _ := refresh()
		g.Expect(kept.Version).To(Equal("1.0.0"))
	}
}

func TestMirrors(t *testing.T) {
	g := NewWithT(t)
	all := []string{"1.0.0", "2.0.0", "3.0.0"}
	a, b, c := serveVersions(t, all...), serveVersions(t, all...), serveVersions(t, all...)
	cache, source := testCache(), sourceOf(a.URL, b.URL, c.URL)
	servedBy := func(version string) string {
		_, reached := mustGet(t, cache, source, version)
		return reached.URL
	}
	a.SetFault(localcluster.Down)
	g.Expect(servedBy("1.0.0")).To(Equal(b.URL))
	a.SetFault(localcluster.Healthy)
	g.Expect(servedBy("2.0.0")).To(Equal(b.URL), "it stays with the mirror in use")
	b.SetFile("web-3.0.0.tgz", []byte("damaged"))
	g.Expect(servedBy("3.0.0")).To(Equal(c.URL), "it goes on from there")
	a.Add(web("4.0.0"))
	g.Expect(servedBy("4.0.0")).To(Equal(a.URL), "and round")

	g.Expect(getError(t, cache, source, "5.0.0")).To(failWith(appv1.ReasonInvalid, appv1.ReleaseAppVersionNotFound, c.URL))
	b.SetFault(localcluster.Throttle)
	g.Expect(getError(t, cache, source, "5.0.0")).To(failWith(appv1.ReasonFailed, appv1.ReleaseIndexNotFound, b.URL))
}

func TestHangingRepository(t *testing.T) {
	g := NewWithT(t)
	hanging, healthy := serveVersions(t, "1.0.0"), serveVersions(t, "1.0.0")
	hanging.SetFault(localcluster.Hang)

	c := testCache(func(t *timing) { t.hedge = 10 * time.Millisecond })
	ctx, giveUp := context.WithCancel(t.Context())
	outcome := make(chan error)
	go func() {
		_, _, err := c.Get(ctx, sourceOf(hanging.URL), "web", "1.0.0")
		outcome <- err
	}()
	g.Eventually(hanging.Requests, time.Minute).WithArguments("index.yaml").Should(Equal(1))
	_, reached := mustGet(t, c, sourceOf(hanging.URL, healthy.URL), "1.0.0")
	g.Expect(reached.URL).To(Equal(healthy.URL))

	giveUp()
	g.Expect(errors.Is(<-outcome, context.Canceled)).To(BeTrue())
	hanging.SetFault(localcluster.Healthy)
	mustGet(t, c, sourceOf(hanging.URL), "1.0.0")
	g.Expect(hanging.Requests("index.yaml")).To(Equal(1), "a caller that gives up does not end the download")
}

type blob int

func (b blob) size() int { return int(b) }

func TestMemoKeepsToItsBudget(t *testing.T) {
	g := NewWithT(t)
	m := newMemo[blob](3*(slotSize+100), 0)
	use := func(key string, size blob) {
		g.Expect(m.get(t.Context(), key, freshness{}, func(context.Context, blob) (blob, error) { return size, nil })).To(Equal(size))
	}
	for _, key := range []string{"a", "b", "c", "a", "d"} {
		use(key, 100)
	}
	g.Expect(m.slots.Keys()).To(And(HaveLen(3), Not(ContainElement("b"))))
	use("huge", 1<<30)
	g.Expect(m.slots.Keys()).To(HaveLen(1))

	for i := range 100 {
		_, err := m.get(t.Context(), fmt.Sprint(i), freshness{}, func(context.Context, blob) (blob, error) { panic("bad input") })
		g.Expect(err).To(MatchError(ContainSubstring("bad input")))
	}
	g.Expect(m.slots.Keys()).To(HaveLen(3))
}

func TestMirrorWithoutTheChartDoesNotEndARange(t *testing.T) {
	g := NewWithT(t)
	empty, full, c := serveVersions(t), serveVersions(t, "1.0.0", "1.1.0"), testCache()
	resolve := func(urls ...string) (string, error) {
		return c.Resolve(t.Context(), sourceOf(urls...), "web", "1.x", "1.0.0")
	}
	g.Expect(resolve(empty.URL)).To(Equal("1.0.0"))

	full.SetFault(localcluster.Down)
	_, err := resolve(full.URL, empty.URL)
	g.Expect(err).To(MatchError(isDown, "isDown"))
	full.SetFault(localcluster.Healthy)
	g.Expect(resolve(empty.URL, full.URL)).To(Equal("1.1.0"))
}

func TestOldListingDoesNotHideAnOutage(t *testing.T) {
	repository, c := serveVersions(t, "1.0.0"), testCache()
	resolve := func() (string, error) { return c.Resolve(t.Context(), sourceOf(repository.URL), "web", "1.x", "1.0.0") }
	NewWithT(t).Expect(resolve()).To(Equal("1.0.0"))
	repository.SetFault(localcluster.Down)
	c.interval, c.indexes.pause = time.Nanosecond, never
	// The second call falls into the pause after the first.
	for range 2 {
		_, err := resolve()
		NewWithT(t).Expect(err).To(MatchError(isDown, "isDown"))
	}
}
