//go:build e2e

package e2e

import (
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"strata.dev/strata/internal/view"
)

// image holds every program that the charts run. It is the node's sandbox image too.
const image = "localhost/strata-e2e:1"

// crashingImage differs from it in its command, which exits with 42.
const crashingImage = "localhost/strata-e2e:crashes"

// publish loads the images, and serves two versions of each chart from a Pod.
func publish(c *cluster) {
	c.buildImage("e2e-image.tar")
	c.sh(`for archive in e2e-image.tar dist/strata-image.tar released/strata-image.tar; do %s "$PWD/$archive"; done`, c.load)
	c.repository = "http://" + strings.TrimSpace(c.sh(`
		for version in 1.0.0 2.0.0; do helm package testdata/charts/* --version $version --destination charts; done >&2
		helm repo index charts
		kubectl create configmap repository -n default --from-file charts >&2
		kubectl wait --for=create serviceaccount/default -n default --timeout 2m >&2
		kubectl create -f testdata/repository.yaml >&2
		kubectl wait --for=condition=Ready pod/repository -n default --timeout 2m >&2
		kubectl get pod repository -n default -o jsonpath={.status.hostIP}`)) + ":8879"
}

func (c *cluster) buildImage(archive string) {
	c.sh(`bin=%s
		mkdir -p image/bin image/cni
		cp "$bin"/tools/debian-images/usr/lib/cni/{bridge,host-local,loopback} image/cni
		cp "$(find "$bin"/tools/debian-images/ -path '*/bin/busybox')" "$bin/tools/coredns" "$bin/e2e/webhook" image/bin
		for program in $(image/bin/busybox --list); do [[ -e image/bin/$program ]] || ln -s busybox "image/bin/$program"; done
		chmod -R a+rX image
		tar -c -f layer.tar -C image --owner 0 --group 0 bin cni`, view.Quote(filepath.Join(c.root, "bin")))
	layer, err := tarball.LayerFromFile(filepath.Join(c.dir, "layer.tar"), tarball.WithCompressedCaching)
	c.must(err)
	images := map[name.Reference]v1.Image{}
	for reference, command := range map[string]string{image: "exec sleep 86400", crashingImage: "exit 42"} {
		base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
			OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
			Config: v1.Config{Env: []string{"PATH=/bin"}, Cmd: []string{"sh", "-c", command}},
		})
		c.must(err)
		tag, err := name.NewTag(reference)
		c.must(err)
		images[tag], err = mutate.AppendLayers(base, layer)
		c.must(err)
	}
	c.must(tarball.MultiRefWriteToFile(filepath.Join(c.dir, archive), images))
}
