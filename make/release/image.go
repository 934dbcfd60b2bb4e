package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"encoding/pem"
	"io"
	"os"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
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

// dockerManifest is what `docker load` reads where it does not understand an OCI layout.
type dockerManifest struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// layout collects the files of an OCI image layout. It keeps its first error, to be checked once at the end.
type layout struct {
	entries []tarEntry
	err     error
}

// writeImage writes an archive of one multi-platform image. It holds what the Dockerfile's image does.
func writeImage(file, repository, version string, binaries []imageBinary) error {
	// A tag cannot hold a plus sign. Helm and the chart spell it the same way.
	tag := strings.ReplaceAll(version, "+", "_")
	reference := repository + ":" + tag

	var l layout
	var images []oci.Descriptor
	var docker []dockerManifest
	for _, binary := range binaries {
		layer, diffID, err := rootFilesystem(binary.path)
		if err != nil {
			return err
		}
		platform := oci.Platform{OS: "linux", Architecture: binary.arch}
		manifest := oci.Manifest{
			Versioned: specs.Versioned{SchemaVersion: 2},
			MediaType: oci.MediaTypeImageManifest,
			Config:    l.blob(oci.MediaTypeImageConfig, l.json(imageConfig(platform, version, diffID))),
			Layers:    []oci.Descriptor{l.blob(oci.MediaTypeImageLayerGzip, layer)},
		}
		image := l.blob(oci.MediaTypeImageManifest, l.json(manifest))
		image.Platform = &platform
		images = append(images, image)
		// That format has one platform per tag, so it gets the first.
		if docker == nil {
			docker = []dockerManifest{{blobPath(manifest.Config), []string{reference}, []string{blobPath(manifest.Layers[0])}}}
		}
	}

	index := l.blob(oci.MediaTypeImageIndex, l.json(indexOf(images...)))
	index.Annotations = map[string]string{oci.AnnotationRefName: tag, "io.containerd.image.name": reference}
	l.add(oci.ImageLayoutFile, l.json(oci.ImageLayout{Version: oci.ImageLayoutVersion}))
	l.add(oci.ImageIndexFile, l.json(indexOf(index)))
	l.add("manifest.json", l.json(docker))
	if l.err != nil {
		return l.err
	}

	var archive bytes.Buffer
	dirs := []tarEntry{{name: "blobs/", mode: 0o755}, {name: "blobs/sha256/", mode: 0o755}}
	if err := writeTar(&archive, append(dirs, l.entries...)); err != nil {
		return err
	}
	return writeFile(file, archive.Bytes())
}

func imageConfig(platform oci.Platform, version string, diffID digest.Digest) oci.Image {
	return oci.Image{
		Created:  &epoch,
		Platform: platform,
		Config: oci.ImageConfig{
			User:       imageUser,
			Env:        []string{"HOME=/tmp"},
			Entrypoint: []string{"/strata"},
			Labels:     map[string]string{oci.AnnotationTitle: "strata", oci.AnnotationVersion: version},
		},
		RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{diffID}},
	}
}

// rootFilesystem returns the image's one layer, compressed, and the digest of its uncompressed form.
func rootFilesystem(binary string) ([]byte, digest.Digest, error) {
	program, err := os.ReadFile(binary) //nolint:gosec // It was just built.
	if err != nil {
		return nil, "", err
	}
	var layer bytes.Buffer
	compressed := gzip.NewWriter(&layer)
	diffID := digest.Canonical.Digester()
	if err := writeTar(io.MultiWriter(compressed, diffID.Hash()), []tarEntry{
		{name: "etc/", mode: 0o755},
		{name: "etc/ssl/", mode: 0o755},
		{name: "etc/ssl/certs/", mode: 0o755},
		{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, data: certificates()},
		{name: "strata", mode: 0o755, data: program},
		{name: "tmp/", mode: 0o1777},
	}); err != nil {
		return nil, "", err
	}
	if err := compressed.Close(); err != nil {
		return nil, "", err
	}
	return layer.Bytes(), diffID.Digest(), nil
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

func indexOf(manifests ...oci.Descriptor) oci.Index {
	return oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex, Manifests: manifests}
}

func (l *layout) add(name string, data []byte) {
	l.entries = append(l.entries, tarEntry{name: name, mode: 0o644, data: data})
}

func (l *layout) blob(mediaType string, data []byte) oci.Descriptor {
	descriptor := oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(data), Size: int64(len(data))}
	l.add(blobPath(descriptor), data)
	return descriptor
}

func (l *layout) json(value any) []byte {
	data, err := json.Marshal(value)
	if l.err == nil {
		l.err = err
	}
	return data
}

func blobPath(d oci.Descriptor) string {
	return path.Join(oci.ImageBlobsDir, d.Digest.Algorithm().String(), d.Digest.Encoded())
}

// writeTar takes a name that ends in a slash for a directory.
func writeTar(w io.Writer, entries []tarEntry) error {
	archive := tar.NewWriter(w)
	for _, entry := range entries {
		header := &tar.Header{Name: entry.name, Mode: entry.mode, Size: int64(len(entry.data)), ModTime: epoch}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(entry.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
