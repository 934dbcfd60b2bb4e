package catalog

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/integration/registry"
)

func TestRegistry(t *testing.T) {
	g := NewWithT(t)
	r := registry.StartPrivate(t)
	for tag, version := range map[string]string{
		"1.14.5": "v1.14.5", "1.0.0_b7": "1.0.0+b7", "v2.0.0": "v2.0.0", "3.0.0": "3.0.0+abc", "latest": "2.0.0",
	} {
		r.Push(t, "charts/web", tag, web(version).Archive())
	}
	r.PushLayer(t, "charts/web", "7.0.0-image", "application/vnd.oci.image.layer.v1.tar+gzip", []byte("x"))
	r.Push(t, "charts/web", "7.0.0-huge", make([]byte, maxArchive+1))
	open := sourceOf("oci://"+r.Host+"/charts/").with("ca.crt", string(r.CA))
	source := open.with("ca.crt", string(r.CA), ".dockerconfigjson", dockerConfig(registry.Username, registry.Password, r.Host))
	c := testCache()

	for wanted, want := range map[string][2]string{
		"1.14.5": {"1.14.5", "v1.14.5"}, "v1.14.5": {"1.14.5", "v1.14.5"}, "1.0.0+b7": {"1.0.0_b7", "1.0.0+b7"},
		"1.0.0": {"1.0.0_b7", "1.0.0+b7"}, "2.0.0": {"v2.0.0", "v2.0.0"}, "3.0.0+abc": {"3.0.0", "3.0.0+abc"},
	} {
		chart, reached := mustGet(t, c, source, wanted)
		g.Expect([2]string{reached.Tag, chart.Version}).To(Equal(want))
		g.Expect(reached).To(And(HaveField("OCI", true), HaveField("PlainHTTP", false), HaveField("Digest", HavePrefix("sha256:")),
			HaveField("ChartURL", "oci://"+r.Host+"/charts/web"), HaveField("Credentials.Password", registry.Password)))
	}
	g.Expect(c.Resolve(t.Context(), source, "web", "1.x", "")).To(Equal("1.14.5"))
	g.Expect(c.Resolve(t.Context(), source, "web", "~1.0", "")).To(Equal("1.0.0+b7"))

	reads := r.BlobReads()
	g.Expect(c.Refresh(t.Context(), source, "web", "2.0.0")).Error().NotTo(HaveOccurred())
	g.Expect(getError(t, c, source, "7.0.0-huge")).To(failWith(appv1.ReasonInvalid, appv1.ReleaseChartPullFailed, "the limit is 20 MiB"))
	g.Expect(r.BlobReads()).To(Equal(reads), "neither an unchanged nor an oversized chart is downloaded")

	g.Expect(getError(t, c, source, "7.0.0-image")).To(failWith(appv1.ReasonInvalid, appv1.ReleaseChartPullFailed, "not a Helm chart"))
	g.Expect(getError(t, c, source, "9.0.0")).To(failWith(appv1.ReasonInvalid, appv1.ReleaseAppVersionNotFound, "the newest is 3.0.0"))
	g.Expect(getError(t, c, source, "latest")).To(failWith(appv1.ReasonInvalid, appv1.ReleaseAppVersionNotFound, "is version 2.0.0"))
	_, _, err := c.Get(t.Context(), source, "db", "1.0.0")
	g.Expect(err).To(failWith(appv1.ReasonInvalid, appv1.ReleaseAppNotFound, "chart db is not found"))

	for cause, refused := range map[string]Source{
		"has no credentials":    open,
		"check the credentials": open.with("ca.crt", string(r.CA), "username", registry.Username, "password", "wrong"),
		"ca.crt":                open.with("username", registry.Username, "password", registry.Password),
	} {
		g.Expect(getError(t, c, refused, "1.14.5")).To(failWith(appv1.ReasonFailed, appv1.ReleaseChartPullFailed, cause))
	}
}

func TestRegistryOnLoopbackWithoutTLS(t *testing.T) {
	r := registry.StartOpen(t)
	r.Push(t, "web", "1.0.0", web("1.0.0").Archive())
	for _, source := range []Source{sourceOf("oci://" + r.Host), listing(t, "oci://"+r.Host+"/web:1.0.0")} {
		_, reached := mustGet(t, testCache(), source, "1.0.0")
		NewWithT(t).Expect(reached).To(And(HaveField("OCI", true), HaveField("PlainHTTP", true), HaveField("ChartURL", "oci://"+r.Host+"/web")))
	}
}

func TestRegistryTokens(t *testing.T) {
	g := NewWithT(t)
	r := registry.StartOpen(t)
	r.Push(t, "web", "1.0.0", web("1.0.0").Archive())
	storage, ca := serveTLS(t, bystander(t, r.ServeHTTP))
	issue := requireLogin(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"token":"granted"}`) })
	// front puts tokens before the registry, and sends downloads to storage, as hosted registries do.
	front := func(realm string) string {
		address, _ := serveTLS(t, func(w http.ResponseWriter, request *http.Request) {
			switch {
			case request.URL.Path == "/token":
				issue(w, request)
			case request.Header.Get("Authorization") != "Bearer granted":
				at := realm
				if at == "" {
					at = "https://" + request.Host
				}
				w.Header().Set("WWW-Authenticate", `Bearer realm="`+at+`/token",service="test"`)
				w.WriteHeader(http.StatusUnauthorized)
			case strings.Contains(request.URL.Path, "/blobs/"):
				http.Redirect(w, request, storage+request.URL.Path, http.StatusTemporaryRedirect)
			default:
				r.ServeHTTP(w, request)
			}
		})
		return strings.TrimPrefix(address, "https://")
	}
	login := []string{"ca.crt", ca, "username", "ann", "password", "hunter2"}
	mustGet(t, testCache(), sourceOf("oci://"+front("")).with(login...), "1.0.0")

	stranger, _ := serveTLS(t, bystander(t, issue))
	g.Expect(getError(t, testCache(), sourceOf("oci://"+front(stranger)).with(login...), "1.0.0")).
		To(MatchError(ContainSubstring("no credentials for " + strings.TrimPrefix(stranger, "https://"))))

	named, _ := serveTLS(t, issue)
	host := front(named)
	mustGet(t, testCache(), sourceOf("oci://"+host).with("ca.crt", ca, ".dockerconfigjson", dockerConfig("ann", "hunter2", host, named)), "1.0.0")
}

func asRegistry(address string) string {
	_, host, _ := strings.Cut(address, "://")
	return "oci://" + host
}

// listing serves an index whose only entry, web 1.0.0, has this URL.
func listing(t *testing.T, chartURL string) Source {
	return sourceOf(serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, indexAt(chartURL)) }))
}

func TestExpiredTokenIsReplaced(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			r := registry.StartOpen(t)
			var epoch atomic.Int32
			source := sourceOf(asRegistry(serve(t, func(w http.ResponseWriter, request *http.Request) {
				switch shown := request.Header.Get("Authorization"); {
				case request.URL.Path == "/token":
					_, _ = fmt.Fprintf(w, `{"token":"%d"}`, epoch.Load())
				case shown == fmt.Sprint("Bearer ", epoch.Load()):
					r.ServeHTTP(w, request)
				default:
					w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+request.Host+`/token"`)
					w.WriteHeader(map[bool]int{true: http.StatusUnauthorized, false: status}[shown == ""])
				}
			})))
			c := testCache()
			c.interval = time.Nanosecond
			for _, version := range []string{"1.0.0", "1.1.0"} {
				r.Push(t, "web", version, web(version).Archive())
				epoch.Add(1)
				NewWithT(t).Expect(c.Resolve(t.Context(), source, "web", "1.x", "")).To(Equal(version))
				epoch.Add(1)
				mustGet(t, c, source, version)
			}
		})
	}
}

func TestImageIndex(t *testing.T) {
	r := registry.StartOpen(t)
	r.Push(t, "web", "chart", web("1.0.0").Archive())
	r.Push(t, "web", "other", localcluster.WorkloadChart("other", "1.0.0").Archive())
	r.PushLayer(t, "web", "image", ocispec.MediaTypeImageLayerGzip, []byte("x"))
	r.PushIndex(t, "web", "inner", "chart")
	for name, tc := range map[string]struct {
		members []string
		cause   string
	}{
		"a chart":          {members: []string{"chart"}},
		"beside an image":  {members: []string{"image", "chart", "image"}},
		"nested":           {members: []string{"image", "inner"}},
		"one chart, twice": {members: []string{"chart", "inner"}},
		"only an image":    {[]string{"image"}, "not a Helm chart"},
		"two charts":       {[]string{"chart", "other"}, "more than one chart"},
		"too many":         {slices.Repeat([]string{"image"}, 100), "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			r.PushIndex(t, "web", "1.0.0", tc.members...)
			if tc.cause != "" {
				NewWithT(t).Expect(getError(t, testCache(), sourceOf("oci://"+r.Host), "1.0.0")).
					To(failWith(appv1.ReasonInvalid, appv1.ReleaseChartPullFailed, tc.cause))
				return
			}
			_, reached := mustGet(t, testCache(), sourceOf("oci://"+r.Host), "1.0.0")
			NewWithT(t).Expect(reached.Digest).To(BeEquivalentTo(r.Manifest(t, "web", "1.0.0").Digest))
		})
	}
}

func TestDigestInAnIndex(t *testing.T) {
	r := registry.StartOpen(t)
	r.Push(t, "web", "1.0.0", web("1.0.0").Archive())
	r.Push(t, "web", "moved", web("1.0.0").With("values.yaml", "other: true").Archive())
	digest := r.Manifest(t, "web", "1.0.0").Digest.String()
	for name, tc := range map[string]struct{ reference, tag, cause string }{
		"tag and digest": {reference: ":1.0.0@" + digest, tag: "1.0.0"},
		"digest alone":   {reference: "@" + digest, tag: "1.0.0"},
		"deleted tag":    {reference: ":gone@" + digest, tag: "gone"},
		"moved tag":      {reference: ":moved@" + digest, cause: "the tag moved points to another digest"},
		"no digest":      {reference: ":1.0.0@latest", cause: "not a valid OCI reference"},
	} {
		t.Run(name, func(t *testing.T) {
			g, source := NewWithT(t), listing(t, "oci://"+r.Host+"/web"+tc.reference)
			if tc.cause != "" {
				g.Expect(getError(t, testCache(), source, "1.0.0")).To(And(HaveField("Reason", appv1.ReasonInvalid), MatchError(ContainSubstring(tc.cause))))
				return
			}
			_, reached := mustGet(t, testCache(), source, "1.0.0")
			g.Expect(reached).To(And(HaveField("Tag", tc.tag), HaveField("Digest", digest), HaveField("ChartURL", "oci://"+r.Host+"/web")))
		})
	}
}

func TestRangesSkipTagsThatAreNoFullVersions(t *testing.T) {
	g := NewWithT(t)
	r, c := registry.StartOpen(t), testCache()
	for _, tag := range []string{"1.0.0", "v1.1.0", "20261201", "2", "1.2", "v3", "2026.01.02", "1234567-dirty"} {
		r.Push(t, "web", tag, web(tag).Archive())
	}
	source := sourceOf("oci://" + r.Host)
	for _, wanted := range []string{">=1.0.0", ">=1.0.0-0", "1.x"} {
		g.Expect(c.Resolve(t.Context(), source, "web", wanted, "")).To(Equal("v1.1.0"), wanted)
	}
	g.Expect(getError(t, c, source, "9.0.0")).To(MatchError(ContainSubstring("the newest is v1.1.0")))
	mustGet(t, c, source, "20261201")
	mustGet(t, c, source, "1.2.0")
	g.Expect(c.Resolve(t.Context(), sourceOf(serveVersions(t, "1.1.0", "20261201").URL), "web", ">=1.0.0", "")).
		To(Equal("20261201"), "in an index, Helm takes it for a version")
}

func TestUnchangedTagCostsNoPull(t *testing.T) {
	r := registry.StartOpen(t)
	r.Push(t, "web", "v1.0.0", web("1.0.0").Archive())
	r.Push(t, "web", "2.0.0", web("2.0.0").With("Chart.yaml", "{apiVersion: v2, name: web, version: 2.0.0, type: library}").Archive())
	at := "oci://" + r.Host
	for name, tc := range map[string]struct {
		source  Source
		version string
		outcome types.GomegaMatcher
	}{
		"registry":      {sourceOf(at), "1.0.0", Succeed()},
		"index":         {listing(t, at+"/web:v1.0.0"), "1.0.0", Succeed()},
		"refused chart": {sourceOf(at), "2.0.0", HaveOccurred()},
	} {
		t.Run(name, func(t *testing.T) {
			g, c, before := NewWithT(t), testCache(), r.ManifestReads()
			c.interval = time.Nanosecond
			for range 3 {
				g.Expect(getError(t, c, tc.source, tc.version)).To(tc.outcome)
			}
			g.Expect(r.ManifestReads() - before).To(Equal(1))
		})
	}
}

func TestRegistryThatAnswersNoHEAD(t *testing.T) {
	r := registry.StartOpen(t)
	r.Push(t, "web", "1.0.0", web("1.0.0").Archive())
	// The second answer lacks the digest.
	for _, status := range []int{http.StatusMethodNotAllowed, http.StatusOK} {
		mustGet(t, testCache(), sourceOf(asRegistry(serve(t, func(w http.ResponseWriter, request *http.Request) {
			if request.Method == http.MethodHead {
				w.WriteHeader(status)
				return
			}
			r.ServeHTTP(w, request)
		}))), "1.0.0")
	}
}
