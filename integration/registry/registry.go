// Package registry runs a real OCI registry, the CNCF's Distribution, on loopback.
package registry

import (
	"bytes"
	"context"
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
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/sirupsen/logrus"
	"golang.org/x/crypto/bcrypt"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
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

	server    *httptest.Server
	app       http.Handler
	blobReads atomic.Int64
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
	r.app.ServeHTTP(w, request)
}

// BlobReads returns how often a layer has been asked for.
func (r *Registry) BlobReads() int { return int(r.blobReads.Load()) }

// Push stores a chart's archive as `helm push` does, but under any tag. The repository includes the chart's name.
func (r *Registry) Push(t testing.TB, repository, tag string, archive []byte) {
	t.Helper()
	r.PushLayer(t, repository, tag, "application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)
}

// PushLayer stores an artifact of one layer.
func (r *Registry) PushLayer(t testing.TB, repository, tag, mediaType string, data []byte) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("pushing %s:%s: %v", repository, tag, err)
		}
	}
	target, err := remote.NewRepository(r.Host + "/" + repository)
	check(err)
	target.PlainHTTP = r.CA == nil
	target.Client = &auth.Client{
		Client:     r.server.Client(),
		Credential: auth.StaticCredential(r.Host, auth.Credential{Username: Username, Password: Password}),
	}
	push := func(mediaType string, data []byte) ocispec.Descriptor {
		descriptor := content.NewDescriptorFromBytes(mediaType, data)
		check(target.Push(t.Context(), descriptor, bytes.NewReader(data)))
		return descriptor
	}
	config := push("application/vnd.cncf.helm.config.v1+json", []byte("{}"))
	manifest, err := oras.PackManifest(t.Context(), target, oras.PackManifestVersion1_1, "", oras.PackManifestOptions{
		ConfigDescriptor: &config, Layers: []ocispec.Descriptor{push(mediaType, data)},
	})
	check(err)
	check(target.Tag(t.Context(), manifest, tag))
}
