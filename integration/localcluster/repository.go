package localcluster

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"
)

// IndexFile is the name of a repository's index.
const IndexFile = "index.yaml"

// Repository is a Helm chart repository on loopback. It is also a handler, to be served behind TLS or a login.
type Repository struct {
	// URL is where it is served over plain HTTP.
	URL string

	server *httptest.Server
	fault  *faultSwitch

	mu       sync.Mutex
	entries  map[string]chartMetadata // by file name
	files    map[string][]byte
	requests map[string]int
}

// NewRepository serves the charts until Close.
func NewRepository(charts ...Chart) *Repository {
	r := &Repository{
		fault:    newFaultSwitch(),
		entries:  map[string]chartMetadata{},
		files:    map[string][]byte{},
		requests: map[string]int{},
	}
	r.Add(charts...)
	r.server = httptest.NewServer(r)
	r.URL = r.server.URL
	return r
}

// Close stops serving.
func (r *Repository) Close() {
	r.SetFault(Down)
	r.server.Close()
}

// Add publishes charts, each as <name>-<version>.tgz, in place of any of the same name and version.
func (r *Repository) Add(charts ...Chart) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, chart := range charts {
		file, archive, entry := archiveName(chart.Name, chart.Version), chart.Archive(), chart.metadata()
		sum := sha256.Sum256(archive)
		entry.Digest, entry.URLs = hex.EncodeToString(sum[:]), []string{file}
		r.entries[file], r.files[file] = entry, archive
	}
	r.reindex()
}

// Remove withdraws one version of a chart.
func (r *Repository) Remove(name, version string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.entries, archiveName(name, version))
	delete(r.files, archiveName(name, version))
	r.reindex()
}

// SetFile serves any content under a file name. The next Add or Remove rewrites the index.
func (r *Repository) SetFile(name string, content []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files[name] = content
}

// SetFault makes the repository misbehave, or with Healthy fixes it.
func (r *Repository) SetFault(fault Fault) { r.fault.set(fault) }

// Requests returns how often a file, such as IndexFile or "web-1.0.0.tgz", has been asked for.
func (r *Repository) Requests(file string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests[file]
}

func (r *Repository) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	file := path.Base(request.URL.Path)
	r.mu.Lock()
	r.requests[file]++
	r.mu.Unlock()

	switch r.fault.await(request.Context()) {
	case Down:
		panic(http.ErrAbortHandler) // The server's way to drop a connection.
	case Throttle:
		w.Header().Set("Retry-After", "1")
		http.Error(w, "slow down", http.StatusTooManyRequests)
		return
	case Healthy, Hang:
	}

	r.mu.Lock()
	content, found := r.files[file]
	r.mu.Unlock()
	if !found {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(content) // Fails only if the client has gone.
}

func (r *Repository) reindex() {
	index := struct {
		APIVersion string                     `json:"apiVersion"`
		Entries    map[string][]chartMetadata `json:"entries"`
	}{"v1", map[string][]chartMetadata{}}
	for _, file := range slices.Sorted(maps.Keys(r.entries)) {
		entry := r.entries[file]
		index.Entries[entry.Name] = append(index.Entries[entry.Name], entry)
	}
	text, err := yaml.Marshal(index)
	utilruntime.Must(err) // Encoding plain strings cannot fail.
	r.files[IndexFile] = text
}

func archiveName(chart, version string) string { return chart + "-" + version + ".tgz" }
