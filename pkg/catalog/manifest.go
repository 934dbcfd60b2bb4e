package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

const (
	chartLayerType       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartLayerType = "application/tar+gzip"
	maxManifest          = 4 << 20
	// maxManifests bounds what an image index leads to.
	maxManifests = 64
)

// reference names a manifest by its tag. If the digest is set too, no other manifest will do.
type reference struct{ tag, digest string }

// resolve returns the manifest that the reference names.
func (r reference) resolve(ctx context.Context, registry *remote.Repository) (ocispec.Descriptor, error) {
	manifest, err := lookUpManifest(ctx, registry, r.tag)
	switch {
	case r.digest == "":
	case errors.Is(err, errdef.ErrNotFound):
		return lookUpManifest(ctx, registry, r.digest)
	case err == nil && manifest.Digest.String() != r.digest:
		// Helm refuses this too. Flux can only pull by tag, and would deploy what the index does not vouch for.
		err = invalid(appv1.ReleaseChartPullFailed, "the tag %s points to another digest, %s", r.tag, manifest.Digest)
	}
	return manifest, err
}

// lookUpManifest asks with HEAD where the registry supports it, because a GET counts against a pull quota.
func lookUpManifest(ctx context.Context, registry *remote.Repository, tagOrDigest string) (ocispec.Descriptor, error) {
	manifest, err := registry.Resolve(ctx, tagOrDigest)
	if _, unanswered := errors.AsType[*url.Error](err); err == nil || unanswered || errors.Is(err, errdef.ErrNotFound) {
		return manifest, err
	}
	manifest, body, err := registry.FetchReference(ctx, tagOrDigest)
	if err != nil {
		return manifest, err
	}
	return manifest, body.Close()
}

// chartLayer returns the layer that holds the chart. An image index may have it beside container images.
func chartLayer(ctx context.Context, registry *remote.Repository, root ocispec.Descriptor) (ocispec.Descriptor, error) {
	var none, found ocispec.Descriptor
	for i, all := 0, []ocispec.Descriptor{root}; i < len(all); i++ {
		node, err := readManifest(ctx, registry, all[i])
		if err != nil {
			return none, err
		}
		if all = append(all, slices.DeleteFunc(node.Manifests, holdsNoChart)...); len(all) > maxManifests {
			return none, invalid(appv1.ReleaseChartPullFailed, "its image index is too large: the limit is %d manifests", maxManifests)
		}
		if at := slices.IndexFunc(node.Layers, isChart); at >= 0 {
			if found.Digest != "" && found.Digest != node.Layers[at].Digest {
				// Helm takes whichever it happens to download last.
				return none, invalid(appv1.ReleaseChartPullFailed, "its image index holds more than one chart")
			}
			found = node.Layers[at]
		}
	}
	switch {
	case found.Digest == "":
		return none, invalid(appv1.ReleaseChartPullFailed, "it is not a Helm chart: no layer has the type %s", chartLayerType)
	case found.Size > maxArchive:
		return none, tooLarge(maxArchive)
	}
	return found, nil
}

func holdsNoChart(member ocispec.Descriptor) bool {
	return member.MediaType != ocispec.MediaTypeImageManifest && member.MediaType != ocispec.MediaTypeImageIndex
}

func isChart(layer ocispec.Descriptor) bool {
	return layer.MediaType == chartLayerType || layer.MediaType == legacyChartLayerType
}

// manifestNode is an image manifest, which has layers, or an image index, which has manifests.
type manifestNode struct {
	Layers    []ocispec.Descriptor `json:"layers"`
	Manifests []ocispec.Descriptor `json:"manifests"`
}

func readManifest(ctx context.Context, registry *remote.Repository, manifest ocispec.Descriptor) (node manifestNode, err error) {
	if manifest.Size > maxManifest {
		return node, within("its manifest", tooLarge(maxManifest), appv1.ReleaseChartPullFailed)
	}
	text, err := fetchContent(ctx, registry.Manifests(), manifest)
	if err == nil && json.Unmarshal(text, &node) != nil {
		err = errors.New("the answer is not an OCI manifest")
	}
	return node, err
}

// fetchContent downloads what the registry has referred to. If that is missing, the version is not: the registry is at fault.
func fetchContent(ctx context.Context, store content.Fetcher, part ocispec.Descriptor) ([]byte, error) {
	// The digest becomes part of a URL.
	if part.Digest.Validate() != nil {
		return nil, errors.New("the manifest has an invalid digest")
	}
	data, err := content.FetchAll(ctx, store, part)
	if errors.Is(err, errdef.ErrNotFound) {
		return nil, errors.New("the registry has lost a part of the chart")
	}
	return data, err
}
