package install

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/x509"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"strata.dev/strata/integration/localcluster"
)

// TestDist installs the plain manifests that `make dist` wrote, and runs each way of getting a binary on them.
// It builds only this machine's platform: each further one is a full compile.
func TestDist(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	dist := t.TempDir()
	mustExecute(t, command{program: "make", dir: inRepository(t, "."),
		args: []string{"dist", "DIST=" + dist, "VERSION=1.2.3", "PLATFORMS=" + runtime.GOOS + "/" + runtime.GOARCH}})
	var listed []string
	for line := range strings.Lines(readFile(t, filepath.Join(dist, "SHA256SUMS"))) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		g.Expect(fmt.Sprintf("%x", sha256.Sum256([]byte(readFile(t, filepath.Join(dist, name)))))).To(Equal(sum), name)
		listed = append(listed, name)
	}
	binary := "strata-" + runtime.GOOS + "-" + runtime.GOARCH
	g.Expect(listed).To(ContainElements(binary, "strata-1.2.3.tgz", "install.yaml", "policies.yaml"))
	mustExecute(t, command{program: tool(t, "helm"), args: []string{"lint", "--strict", filepath.Join(dist, "strata-1.2.3.tgz")}})

	s := newSite(t, localcluster.Options{})
	s.kubectl("apply", "--server-side", "-f", filepath.Join(dist, "install.yaml"))
	s.awaitCRDs()
	s.kubectl("apply", "--server-side", "-f", filepath.Join(dist, "policies.yaml"))
	s.Expect(s.kubectl("get", policiesResource, "core", "defaults", "--output", "jsonpath={.items[*].spec.stabilisationDelay}")).To(Equal("15s 10s"))
	s.kubectl("patch", policiesResource, "core", "defaults", "--type=merge", "--patch", `{"spec": {"stabilisationDelay": "200ms"}}`)
	t.Run("pods are restricted", func(t *testing.T) { s.in(t).restrictedPods() })
	t.Run("people have only their own rights", func(t *testing.T) { s.in(t).peoplesRights() })

	t.Run("the binary bootstraps a cluster", func(t *testing.T) {
		s := s.in(t)
		s.binary = filepath.Join(dist, binary)
		s.Expect(mustExecute(t, command{program: s.binary, args: []string{"version"}})).To(HavePrefix("strata 1.2.3 "))
		running := s.run()
		s.bootstrap()
		s.expectNoRefusals(running)
		s.stop(running)
	})
	t.Run("the image's binary rolls out layers", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("the image holds a Linux binary")
		}
		s.in(t).rollOutWith("image", unpackImage(t, filepath.Join(dist, "strata-image.tar")))
	})
	t.Run("a fresh clone's binary rolls out layers", func(t *testing.T) {
		s.in(t).rollOutWith("clone", buildInClone(t))
	})
}

func (s *site) rollOutWith(name, binary string) {
	s.binary = binary
	running := s.run()
	r := s.newRollout(name, home, name)
	r.start()
	r.finish()
	s.stop(running)
}

// buildInClone builds what is committed, and removes the source before the binary runs.
func buildInClone(t *testing.T) string {
	if _, err := os.Stat(inRepository(t, ".git")); err != nil {
		t.Skip("this is not a git checkout")
	}
	clone, binary := filepath.Join(t.TempDir(), "strata"), filepath.Join(t.TempDir(), "strata")
	mustExecute(t, command{program: "git", args: []string{"clone", "--quiet", "--depth=1", "file://" + inRepository(t, "."), clone}})
	mustExecute(t, command{program: "go", dir: clone, args: []string{"build", "-ldflags=-s -w", "-o", binary, "./cmd/strata"}})
	NewWithT(t).Expect(os.RemoveAll(clone)).To(Succeed())
	return binary
}

// unpackImage follows the archive's index to its one image, checking each digest, and returns its entry point.
func unpackImage(t *testing.T, path string) string {
	g := NewWithT(t)
	layout := untar(g, strings.NewReader(readFile(t, path)))
	blob := func(d oci.Descriptor) []byte {
		data := layout["blobs/sha256/"+d.Digest.Encoded()]
		g.Expect(digest.FromBytes(data)).To(Equal(d.Digest))
		g.Expect(int64(len(data))).To(Equal(d.Size))
		return data
	}
	var top, platforms oci.Index
	var manifest oci.Manifest
	var image oci.Image
	g.Expect(json.Unmarshal(layout[oci.ImageIndexFile], &top)).To(Succeed())
	g.Expect(json.Unmarshal(blob(top.Manifests[0]), &platforms)).To(Succeed())
	g.Expect(json.Unmarshal(blob(platforms.Manifests[0]), &manifest)).To(Succeed())
	g.Expect(json.Unmarshal(blob(manifest.Config), &image)).To(Succeed())
	g.Expect(image.Architecture).To(Equal(runtime.GOARCH))
	g.Expect(image.Config.User).To(MatchRegexp(`^[1-9][0-9]*:`), "runAsNonRoot needs a numeric user")

	unzipped, err := gzip.NewReader(bytes.NewReader(blob(manifest.Layers[0])))
	g.Expect(err).NotTo(HaveOccurred())
	layer, err := io.ReadAll(unzipped)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(image.RootFS.DiffIDs).To(ConsistOf(digest.FromBytes(layer)))
	root := untar(g, bytes.NewReader(layer))
	g.Expect(x509.NewCertPool().AppendCertsFromPEM(root["etc/ssl/certs/ca-certificates.crt"])).To(BeTrue())

	program := root[strings.TrimPrefix(image.Config.Entrypoint[0], "/")]
	executable, err := elf.NewFile(bytes.NewReader(program))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(executable.Section(".interp")).To(BeNil(), "the image has no dynamic loader")

	// Another process writes the program. A file that this one held open while a parallel test forked
	// could not be executed: "text file busy".
	dir := t.TempDir()
	mustExecute(t, command{program: "tar", dir: dir, args: []string{"-xf", "-"}, stdin: string(layer)})
	return filepath.Join(dir, image.Config.Entrypoint[0])
}

func untar(g Gomega, r io.Reader) map[string][]byte {
	files := map[string][]byte{}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		g.Expect(err).NotTo(HaveOccurred())
		files[header.Name], err = io.ReadAll(archive)
		g.Expect(err).NotTo(HaveOccurred())
	}
}
