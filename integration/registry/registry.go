// Package registry runs a real OCI registry, the CNCF's Distribution, on loopback.
package registry

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/distribution/distribution/v3/configuration"
	_ "github.com/distribution/distribution/v3/registry/auth/htpasswd" // The registry's own login check.
	"github.com/distribution/distribution/v3/registry/handlers"
	_ "github.com/distribution/distribution/v3/registry/storage/driver/filesystem" // Its storage.
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/sirupsen/logrus"
	"golang.org/x/crypto/bcrypt"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// The login that a private registry accepts.
const (
	Username = "puller"
	Password = "registry-password"
)

// Registry is a running registry. It is also a handler, to be served behind another kind of login.
type Registry struct {
	// Host is its address and port.
	Host string
	// CA is the PEM certificate that a private registry serves.
	CA []byte

	server *httptest.Server
	app    http.Handler

	blobReads, manifestReads atomic.Int64
}

// StartPrivate starts a registry with TLS that requires Username and Password. It stops with the test.
func StartPrivate(t testing.TB) *Registry {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(Password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	logins := filepath.Join(t.TempDir(), "htpasswd")
	if err := os.WriteFile(logins, fmt.Appendf(nil, "%s:%s\n", Username, hash), 0o600); err != nil {
		t.Fatal(err)
	}
	r := newRegistry(t, configuration.Auth{"htpasswd": {"realm": "test", "path": logins}})
	r.server.StartTLS()
	r.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw})
	return r
}

// StartOpen starts a registry with neither TLS nor a login. It stops with the test.
func StartOpen(t testing.TB) *Registry {
	t.Helper()
	r := newRegistry(t, nil)
	r.server.Start()
	return r
}

func newRegistry(t testing.TB, login configuration.Auth) *Registry {
	logrus.SetOutput(io.Discard)
	config := &configuration.Configuration{Auth: login, Storage: configuration.Storage{
		"filesystem":  {"rootdirectory": t.TempDir()},
		"maintenance": {"uploadpurging": map[any]any{"enabled": false}},
	}}
	config.Tags.MaxTags = 1000
	r := &Registry{app: handlers.NewApp(context.Background(), config)}
	r.server = httptest.NewUnstartedServer(r)
	r.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.Host = r.server.Listener.Addr().String()
	t.Cleanup(r.server.Close)
	return r
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method == http.MethodGet && strings.Contains(request.URL.Path, "/blobs/") {
		r.blobReads.Add(1)
	}
	if request.Method == http.MethodGet && strings.Contains(request.URL.Path, "/manifests/") {
		r.manifestReads.Add(1)
	}
	r.app.ServeHTTP(w, request)
}

// BlobReads returns how often a layer has been asked for.
func (r *Registry) BlobReads() int { return int(r.blobReads.Load()) }

// ManifestReads returns how often a manifest has been downloaded, which is what Docker Hub counts as a pull.
func (r *Registry) ManifestReads() int { return int(r.manifestReads.Load()) }

// Push stores a chart's archive as `helm push` does, but under any tag. The repository includes the chart's name.
func (r *Registry) Push(t testing.TB, repository, tag string, archive []byte) {
	t.Helper()
	r.PushLayer(t, repository, tag, "application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)
}

// PushLayer stores an artifact of one layer.
func (r *Registry) PushLayer(t testing.TB, repository, tag, mediaType string, data []byte) {
	t.Helper()
	target := r.open(t, repository)
	config, err := oras.PushBytes(t.Context(), target, "application/vnd.cncf.helm.config.v1+json", []byte("{}"))
	check(t, err)
	layer, err := oras.PushBytes(t.Context(), target, mediaType, data)
	check(t, err)
	manifest, err := oras.PackManifest(t.Context(), target, oras.PackManifestVersion1_1, "", oras.PackManifestOptions{
		ConfigDescriptor: &config, Layers: []ocispec.Descriptor{layer},
	})
	check(t, err)
	check(t, target.Tag(t.Context(), manifest, tag))
}

// PushIndex stores an image index of what other tags of the repository point to.
func (r *Registry) PushIndex(t testing.TB, repository, tag string, members ...string) {
	t.Helper()
	index := ocispec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex}
	for _, member := range members {
		index.Manifests = append(index.Manifests, r.Manifest(t, repository, member))
	}
	text, err := json.Marshal(index)
	check(t, err)
	_, err = oras.TagBytes(t.Context(), r.open(t, repository), index.MediaType, text, tag)
	check(t, err)
}

// Manifest describes what a tag points to.
func (r *Registry) Manifest(t testing.TB, repository, tag string) ocispec.Descriptor {
	t.Helper()
	manifest, err := r.open(t, repository).Resolve(t.Context(), tag)
	check(t, err)
	return manifest
}

func (r *Registry) open(t testing.TB, repository string) *remote.Repository {
	t.Helper()
	target, err := remote.NewRepository(r.Host + "/" + repository)
	check(t, err)
	target.PlainHTTP = r.CA == nil
	target.Client = &auth.Client{
		Client:     r.server.Client(),
		Credential: auth.StaticCredential(r.Host, auth.Credential{Username: Username, Password: Password}),
	}
	return target
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
