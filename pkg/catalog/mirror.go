package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// mirror is one location of a Catalog, with the credentials for it. It is never modified.
type mirror struct {
	// key covers everything that can change what the location answers.
	key string
	// refusal, if set, is why the location cannot be used, and the fields below are unset.
	refusal *Error

	url      *url.URL
	internal bool
	keyring  *keyring
	client   *http.Client
}

func (m *mirror) isOCI() bool { return m.url.Scheme == "oci" }

func (c *Cache) mirrorsOf(source Source) ([]*mirror, error) {
	locations := source.Catalog.Spec.URLs()
	if len(locations) == 0 {
		return nil, invalid(appv1.ReleaseIndexNotFound, "%s has no repository", source)
	}
	internal := source.Catalog.Labels[appv1.CatalogVisibilityLabel] == "internal"
	access := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(source.Secret)) {
		_, _ = fmt.Fprintf(access, "%q%d:%s", key, len(source.Secret[key]), source.Secret[key])
	}
	prefix := access.Sum(nil)

	mirrors := make([]*mirror, len(locations))
	for i, location := range locations {
		sum := sha256.Sum256(fmt.Appendf(nil, "%x %t %s", prefix, internal, location))
		key := string(sum[:])
		if mirrors[i], _ = c.mirrors.Get(key); mirrors[i] == nil {
			mirrors[i] = c.newMirror(key, location, internal, source.Secret)
			c.mirrors.Add(key, mirrors[i])
		}
	}
	return mirrors, nil
}

// String names the Catalog, and keeps the Secret out of anything that prints a Source.
func (s Source) String() string { return "Catalog " + s.Catalog.Namespace + "/" + s.Catalog.Name }

func (c *Cache) newMirror(key, location string, internal bool, secret map[string][]byte) *mirror {
	address, err := url.Parse(strings.TrimSpace(location))
	if err != nil {
		// The parser's error would quote a password in the URL.
		return &mirror{key: key, refusal: invalid(appv1.ReleaseIndexNotFound, "a repository URL is malformed")}
	}
	if err := checkURL(address); err != nil {
		return &mirror{key: key, refusal: err}
	}
	ring, err := newKeyring(address, secret)
	if err != nil {
		return &mirror{key: key, refusal: invalid(appv1.ReleaseIndexNotFound, "the Secret of its secretRef: %v", err)}
	}
	address.User = nil
	return &mirror{
		key: key, url: address, internal: internal,
		keyring: ring, client: newClient(ring, c.timing.silence),
	}
}

func checkURL(address *url.URL) *Error {
	if !slices.Contains([]string{"http", "https", "oci"}, address.Scheme) || address.Hostname() == "" {
		return invalid(appv1.ReleaseIndexNotFound, "the URL %.200q is refused: it must begin with http://, https:// or oci:// and a host", display(address))
	}
	return nil
}

// tryMirrors asks the mirror in use, then the others in circular order, and stays with the first that answers.
// A request to a slow mirror stays open while the next is asked.
func tryMirrors[T any](ctx context.Context, c *Cache, source Source, ask func(context.Context, *mirror) (T, error)) (T, error) {
	var none T
	mirrors, err := c.mirrorsOf(source)
	if err != nil {
		return none, err
	}
	var group strings.Builder
	for _, m := range mirrors {
		group.WriteString(m.key)
	}
	first, _ := c.inUse.Get(group.String())

	type answer struct {
		position int
		value    T
		err      error
	}
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan answer, len(mirrors))
	failures := make([]*Error, len(mirrors))
	for asked, failed := 0, 0; failed < len(mirrors); {
		var hedge <-chan time.Time
		if asked < len(mirrors) {
			position := (first + asked) % len(mirrors)
			asked++
			hedge = time.After(c.timing.hedge)
			go func() {
				if refusal := mirrors[position].refusal; refusal != nil {
					answers <- answer{position: position, err: refusal}
					return
				}
				value, err := ask(asking, mirrors[position])
				answers <- answer{position, value, err}
			}()
		}
		select {
		case <-hedge:
		case a := <-answers:
			if ctx.Err() != nil {
				return none, ctx.Err()
			}
			if a.err == nil {
				if a.position != first {
					c.inUse.Add(group.String(), a.position)
				}
				return a.value, nil
			}
			failures[a.position] = asError(a.err, appv1.ReleaseChartPullFailed)
			failed++
		}
	}
	return none, summarise(source, failures)
}

// summarise joins the mirrors' failures in the Catalog's order, so that the message is stable.
// While any mirror is down, nobody can say that the chart is missing.
func summarise(source Source, failures []*Error) *Error {
	const shown = 4
	summary := *failures[0]
	var messages []string
	for _, failure := range failures {
		if failure.Reason == appv1.ReasonFailed && summary.Reason != appv1.ReasonFailed {
			summary = *failure
		}
		if len(messages) < shown && !slices.Contains(messages, failure.Message) {
			messages = append(messages, failure.Message)
		}
	}
	summary.Message = source.String() + ": " + strings.Join(messages, "; ")
	summary.Object = appv1.ObjectReference{Kind: "Catalog", Namespace: source.Catalog.Namespace, Name: source.Catalog.Name}
	return &summary
}
