package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"encoding/pem"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// imageUser is numeric so that the kubelet can verify runAsNonRoot. Any other user ID works too.
const imageUser = "65532:65532"

type imageBinary struct{ arch, path string }

type tarEntry struct {
	name string
	mode int64
	data []byte
}

// writeImage writes an archive of one multi-platform image. It holds what the Dockerfile's image does.
func writeImage(file, repository, version string, binaries []imageBinary) error {
	// A tag cannot hold a plus sign. Helm and the chart spell it the same way.
	tag := strings.ReplaceAll(version, "+", "_")
	reference := repository + ":" + tag

	var images []mutate.IndexAddendum
	var docker []byte
	for _, binary := range binaries {
		platform := &v1.Platform{OS: "linux", Architecture: binary.arch}
		image, err := buildImage(binary.path, version, platform)
		// Docker's format has one platform per tag, so it gets the first.
		if err == nil && docker == nil {
			docker, err = dockerManifest(image, reference)
		}
		if err != nil {
			return err
		}
		images = append(images, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}

	dir, err := os.MkdirTemp("", "strata-image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	written, err := layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{
		Add:        mutate.AppendManifests(empty.Index, images...),
		Descriptor: v1.Descriptor{Annotations: map[string]string{oci.AnnotationRefName: tag, "io.containerd.image.name": reference}},
	}))
	if err != nil {
		return err
	}
	if err := written.WriteFile("manifest.json", docker, 0o600); err != nil {
		return err
	}
	return archiveDir(file, dir)
}

func buildImage(binary, version string, platform *v1.Platform) (v1.Image, error) {
	program, err := os.ReadFile(binary) //nolint:gosec // It was just built.
	if err != nil {
		return nil, err
	}
	files, err := tarOf([]tarEntry{
		{name: "etc/", mode: 0o755},
		{name: "etc/ssl/", mode: 0o755},
		{name: "etc/ssl/certs/", mode: 0o755},
		{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, data: certificates()},
		{name: "strata", mode: 0o755, data: program},
		{name: "tmp/", mode: 0o1777},
	})
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil },
		tarball.WithMediaType(types.OCILayer), tarball.WithCompressionLevel(gzip.DefaultCompression), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return nil, err
	}
	diffID, err := layer.DiffID()
	if err != nil {
		return nil, err
	}
	return mutate.ConfigFile(image, &v1.ConfigFile{
		Created: v1.Time{Time: epoch}, OS: platform.OS, Architecture: platform.Architecture,
		Config: v1.Config{
			User:       imageUser,
			Env:        []string{"HOME=/tmp"},
			Entrypoint: []string{"/strata"},
			Labels:     map[string]string{oci.AnnotationTitle: "strata", oci.AnnotationVersion: version},
		},
		RootFS: v1.RootFS{Type: "layers", DiffIDs: []v1.Hash{diffID}},
	})
}

// certificates returns Mozilla's roots. They come from a Go module, because the build machine's own
// store may hold private CAs. Roots that are trusted only in part are left out: PEM cannot say how.
func certificates() []byte {
	var out []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			out = append(out, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return out
}

// dockerManifest returns what `docker load` reads where it does not understand an OCI layout. It names the
// layout's blobs, where tarball.Write would store the image a second time.
func dockerManifest(image v1.Image, reference string) ([]byte, error) {
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	blob := func(d v1.Descriptor) string { return path.Join(oci.ImageBlobsDir, d.Digest.Algorithm, d.Digest.Hex) }
	return json.Marshal(tarball.Manifest{{Config: blob(manifest.Config), RepoTags: []string{reference}, Layers: []string{blob(manifest.Layers[0])}}})
}

// archiveDir leaves out the files' owners, modes and times, which tar's AddFS would take from the build machine.
func archiveDir(file, dir string) error {
	var entries []tarEntry
	if err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".":
		case entry.IsDir():
			entries = append(entries, tarEntry{name: name + "/", mode: 0o755})
		default:
			var data []byte
			data, err = readFile(dir, name)
			entries = append(entries, tarEntry{name: name, mode: 0o644, data: data})
		}
		return err
	}); err != nil {
		return err
	}
	archive, err := tarOf(entries)
	if err != nil {
		return err
	}
	return writeFile(file, archive)
}

// tarOf takes a name that ends in a slash for a directory.
func tarOf(entries []tarEntry) ([]byte, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, entry := range entries {
		header := &tar.Header{Name: entry.name, Mode: entry.mode, Size: int64(len(entry.data)), ModTime: epoch}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(entry.data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
