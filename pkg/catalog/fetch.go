package catalog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"net/url"
	"strings"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// request asks one mirror for an exact version.
type request struct {
	name, version string
	// since is the age of index that will do.
	since time.Time
	// known is the last answer to this request, if there was one.
	known fetched
}

// fetched is a chart and what it takes to tell whether the repository still serves the same one.
type fetched struct {
	chart      *Chart
	repository Repository
	// listed is the digest in the index. Like Helm, Strata does not hold the archive to it.
	listed string
	validator
}

func (f fetched) size() int { return len(f.chart.archive) }

func (c *Cache) fetch(ctx context.Context, m *mirror, r request) (fetched, error) {
	got, err := c.locate(ctx, m, r)
	if err != nil {
		return fetched{}, err
	}
	// Otherwise the version that is admitted and stored would name another chart than the one that was asked for.
	if !Matches(r.version, got.chart.Version) {
		return fetched{}, invalid(appv1.ReleaseAppVersionNotFound, "what %s serves as version %s of chart %s is version %s",
			display(m.url), r.version, r.name, got.chart.Version)
	}
	got.repository.URL, got.repository.Entry = m.url.String(), r.name
	return got, nil
}

func (c *Cache) locate(ctx context.Context, m *mirror, r request) (fetched, error) {
	switch {
	case m.isOCI():
		return c.fetchByTag(ctx, m, r)
	case m.internal:
		return c.fetchWithoutIndex(ctx, m, r)
	}
	found, err := c.find(ctx, m, r.name, r.version, r.since, func(entries []entry) (entry, bool) { return exact(entries, r.version) })
	if err != nil {
		return fetched{}, err
	}
	address, refusal := m.resolveReference(found.url)
	if refusal != nil {
		return fetched{}, invalid(appv1.ReleaseChartPullFailed, "the entry of chart %s %s in %s: %v", r.name, found.version, display(m.url), refusal)
	}
	if found.digest != "" && found.digest == r.known.listed && address.String() == r.known.repository.ChartURL {
		return r.known, nil
	}

	var got fetched
	if address.Scheme == "oci" {
		got, err = c.pullListed(ctx, m, address, found.version, r.known)
	} else {
		got, err = c.fetchArchive(ctx, m, address, r.known)
	}
	if err != nil {
		return fetched{}, within("fetching "+display(address), err, appv1.ReleaseChartPullFailed)
	}
	got.listed, got.repository.Version = found.digest, found.version
	return got, nil
}

// resolveReference returns where an index entry's URL leads.
func (m *mirror) resolveReference(reference string) (*url.URL, error) {
	parsed, err := url.Parse(reference)
	if err != nil || reference == "" {
		return nil, errors.New("it has no valid URL")
	}
	address := m.url.JoinPath("/").ResolveReference(parsed)
	if parsed.Host == "" && address.RawQuery == "" {
		// A token in the repository's URL applies to its own files.
		address.RawQuery = m.url.RawQuery
	}
	if err := checkURL(address); err != nil {
		return nil, err
	}
	return address, nil
}

// spellings returns the names that an exact version may be stored under where there is no index, likeliest first.
func spellings(version string) []string {
	bare := strings.TrimPrefix(version, "v")
	all := []string{bare, "v" + bare}
	if release, _, hasBuild := strings.Cut(bare, "+"); hasBuild {
		all = append(all, release, "v"+release)
	}
	return all
}

func (c *Cache) fetchWithoutIndex(ctx context.Context, m *mirror, r request) (fetched, error) {
	archive := func(version string) *url.URL { return m.url.JoinPath(r.name + "-" + version + ".tgz") }
	versions := spellings(r.version)
	for _, version := range versions {
		got, err := c.fetchArchive(ctx, m, archive(version), r.known)
		if errors.Is(err, errNotFound) {
			continue
		} else if err != nil {
			return fetched{}, within("fetching "+display(archive(version)), err, appv1.ReleaseChartPullFailed)
		}
		got.repository.Internal, got.repository.Version = true, version
		return got, nil
	}
	return fetched{}, invalid(appv1.ReleaseAppVersionNotFound, "version %s of chart %s is not found: there is no %s",
		r.version, r.name, display(archive(versions[0])))
}

func (c *Cache) fetchArchive(ctx context.Context, m *mirror, address *url.URL, known fetched) (fetched, error) {
	got := fetched{repository: Repository{ChartURL: address.String(), Credentials: m.keyring.credentials(m.url)}}
	if known.repository.ChartURL == got.repository.ChartURL {
		got.chart, got.validator = known.chart, known.validator
	}
	var archive bytes.Buffer
	var err error
	if got.etag, err = m.download(ctx, address, asStored(), got.etag, maxArchive, &archive); errors.Is(err, errNotModified) {
		return got, nil
	} else if err != nil {
		return fetched{}, err
	}
	if sum := sha256.Sum256(archive.Bytes()); sum != got.sha256 {
		got.sha256 = sum
		got.chart, err = loadChart(ctx, archive.Bytes(), c.parsing)
	}
	return got, err
}

// find returns the entry that choose picks among a chart's versions. If there is none it asks the repository
// again, since the version may be newer than the index.
func (c *Cache) find(ctx context.Context, m *mirror, name, wanted string, since time.Time, choose func([]entry) (entry, bool)) (entry, error) {
	var listing *index
	for _, since := range []time.Time{since, time.Now()} {
		var err error
		if listing, err = c.list(ctx, m, name, since); err != nil {
			return entry{}, err
		}
		if found, ok := choose(listing.charts[name]); ok {
			return found, nil
		}
	}
	entries := listing.charts[name]
	switch {
	case len(listing.charts) == 0 && !m.isOCI():
		return entry{}, invalid(appv1.ReleaseCatalogEmpty, "chart %s is not found: the index of %s is empty", name, display(m.url))
	case len(entries) == 0:
		return entry{}, invalid(appv1.ReleaseAppNotFound, "chart %s is not found in %s", name, display(m.url))
	}
	missing := invalid(appv1.ReleaseAppVersionNotFound, "version %s of chart %s is not found in %s", wanted, name, display(m.url))
	if version, ok := newestOffered(m.candidates(entries)); ok {
		missing.Message += " (the newest is " + version + ")"
	}
	return entry{}, missing
}

// list returns an index that covers the chart.
func (c *Cache) list(ctx context.Context, m *mirror, name string, since time.Time) (*index, error) {
	switch {
	case m.isOCI():
		return c.indexes.get(ctx, m.key+name, freshness{since: since}, func(ctx context.Context, _ *index) (*index, error) {
			return m.listTags(ctx, name)
		})
	case m.internal:
		return nil, invalid(appv1.ReleaseAppVersionNotFound, "an internal Catalog has no index to resolve a range in: give an exact version")
	}
	return c.indexes.get(ctx, m.key, freshness{since: since}, func(ctx context.Context, known *index) (*index, error) {
		address := m.url.JoinPath("index.yaml")
		loaded, err := c.fetchIndex(ctx, m, address, known)
		if err != nil {
			failure := within("reading "+display(address), err, appv1.ReleaseIndexNotFound)
			failure.State = appv1.ReleaseIndexNotFound
			return nil, failure
		}
		return loaded, nil
	})
}
