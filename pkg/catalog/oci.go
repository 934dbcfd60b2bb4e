package catalog

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

const maxTagPages = 1000

var errInvalidReference = invalid(appv1.ReleaseAppNotFound, "it is not a valid OCI reference")

var validTag = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// Tags cannot hold a plus sign, so Helm stores it as an underscore.
func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }
func versionOf(tag string) string { return strings.ReplaceAll(tag, "_", "+") }

// fetchByTag tries the likely tags before it lists any: listing is slow, and some registries forbid it.
func (c *Cache) fetchByTag(ctx context.Context, m *mirror, r request) (fetched, error) {
	address := m.url.JoinPath(r.name)
	pull := func(version string) (fetched, error) {
		got, err := c.pull(ctx, m, address, reference{tag: tagOf(version)}, r.known)
		if err != nil && !errors.Is(err, errNotFound) {
			err = within("pulling "+display(address)+":"+tagOf(version), err, appv1.ReleaseChartPullFailed)
		}
		return got, err
	}
	for _, version := range spellings(r.version) {
		if got, err := pull(version); !errors.Is(err, errNotFound) {
			return got, err
		}
	}
	found, err := c.find(ctx, m, r.name, r.version, r.since, func(entries []entry) (entry, bool) { return exact(entries, r.version) })
	if isMissing(err) {
		return fetched{}, err
	} else if err == nil {
		if got, err := pull(found.version); !errors.Is(err, errNotFound) {
			return got, err
		}
	}
	return fetched{}, invalid(appv1.ReleaseAppVersionNotFound, "version %s of chart %s is not found in %s", r.version, r.name, display(m.url))
}

// pullListed pulls a chart that an index points to with oci://host/path/name[:tag][@digest].
func (c *Cache) pullListed(ctx context.Context, m *mirror, listed *url.URL, version string, known fetched) (fetched, error) {
	name, digest, pinned := strings.Cut(path.Base(listed.Path), "@")
	if pinned && (orasregistry.Reference{Reference: digest}).ValidateReferenceAsDigest() != nil {
		return fetched{}, errInvalidReference
	}
	name, tag, tagged := strings.Cut(name, ":")
	if !tagged {
		tag = version
	}
	address := &url.URL{Scheme: "oci", Host: listed.Host, Path: path.Join(path.Dir(listed.Path), name)}
	there := *m
	there.keyring = m.keyring.forRegistry(address)
	return c.pull(ctx, &there, address, reference{tagOf(tag), digest}, known)
}

func (c *Cache) pull(ctx context.Context, m *mirror, address *url.URL, wanted reference, known fetched) (fetched, error) {
	if !validTag.MatchString(wanted.tag) {
		return fetched{}, errNotFound
	}
	got := fetched{repository: Repository{
		OCI: true, Version: versionOf(wanted.tag), Tag: wanted.tag, ChartURL: display(address), Credentials: m.keyring.credentials(address),
	}}
	var archive []byte
	err := m.withRegistry(address, func(registry *remote.Repository) error {
		manifest, err := wanted.resolve(ctx, registry)
		if err != nil {
			return err
		}
		got.repository.PlainHTTP, got.repository.Digest = registry.PlainHTTP, manifest.Digest.String()
		if got.repository.Digest == known.repository.Digest {
			got.chart = known.chart
			return nil
		}
		layer, err := chartLayer(ctx, registry, manifest)
		if err == nil {
			archive, err = fetchContent(ctx, registry.Blobs(), layer)
		}
		return err
	})
	if err == nil && got.chart == nil {
		got.chart, err = loadChart(ctx, archive, c.parsing)
	}
	return got, err
}

// listTags returns an index of one chart. It is empty if the registry does not know the chart.
func (m *mirror) listTags(ctx context.Context, name string) (*index, error) {
	address := m.url.JoinPath(name)
	listing := newIndex()
	err := m.withRegistry(address, func(registry *remote.Repository) error {
		return registry.Tags(ctx, "", func(tags []string) error {
			for _, tag := range tags {
				if err := listing.add(name, entry{version: versionOf(tag)}); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err != nil && !errors.Is(err, errNotFound) {
		return nil, within("listing the tags of "+display(address), err, appv1.ReleaseIndexNotFound)
	}
	return listing, nil
}

// withRegistry runs use on the repository at address. As with Docker, only a registry on loopback may lack TLS.
func (m *mirror) withRegistry(address *url.URL, use func(*remote.Repository) error) error {
	registry, err := remote.NewRepository(address.Host + path.Join("/", address.Path))
	if err != nil {
		return errInvalidReference
	}
	own := m.keyring.logins[origin(address)]
	registry.TagListMaxPages = maxTagPages
	registry.Client = &auth.Client{
		Client: &http.Client{Transport: m.confine(address, own)},
		Header: asStored(),
		// No token outlives this call. oras replaces one only after a 401, and some registries refuse an expired one otherwise.
		Cache: auth.NewCache(),
		Credential: func(context.Context, string) (auth.Credential, error) {
			return auth.Credential{Username: own.username, Password: own.password}, nil
		},
	}
	err = use(registry)
	if errors.Is(err, http.ErrSchemeMismatch) && isLoopback(address) {
		registry.PlainHTTP = true
		err = use(registry)
	}

	response, answered := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, errdef.ErrNotFound):
		return errNotFound
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return m.statusError(http.StatusUnauthorized, address)
	case answered && response.StatusCode == http.StatusNotFound && strings.HasPrefix(response.URL.Path, "/v2/"):
		return errNotFound
	case answered:
		return m.statusError(response.StatusCode, response.URL)
	case errors.Is(err, content.ErrMismatchedDigest):
		return fmt.Errorf("the download is damaged: %w", content.ErrMismatchedDigest)
	}
	return err
}

// confine keeps the login and the registry's tokens from other hosts, to which a registry can send its clients by
// a redirect, a page link or its token realm. Another host gets them only if the Secret has the same login for it.
func (m *mirror) confine(registry *url.URL, own login) http.RoundTripper {
	return roundTripper(func(hop *http.Request) (*http.Response, error) {
		there, listed := m.keyring.logins[origin(hop.URL)]
		isRegistry := origin(hop.URL) == origin(registry) || isLoopback(registry) && hop.URL.Host == registry.Host
		if !isRegistry && (!listed || there != own) {
			hop = hop.Clone(hop.Context())
			hop.Header.Del("Authorization")
		}
		return m.client.Transport.RoundTrip(hop)
	})
}
