package objects

import (
	"context"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"strata.dev/strata/internal/helmrecord"
	"strata.dev/strata/internal/render"
)

// Render renders a Helm revision of the release, and writes nothing. Templates see the capabilities that the cluster
// has now, and those that the CRDs would add.
func (c *Client) Render(
	ctx context.Context, job render.Job, revision render.Revision, crds []*unstructured.Unstructured,
) (helmrecord.Record, []*unstructured.Unstructured, error) {
	apis, err := c.Target.APIs(ctx)
	if err != nil {
		return nil, nil, err
	}
	version, err := c.Target.Version(ctx)
	if err != nil {
		return nil, nil, err
	}
	revision.Name, revision.Namespace, revision.APIVersions = c.Key.Name, c.Key.Namespace, slices.Clip(apis.Versions)
	revision.KubeVersion = common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor}
	for _, u := range crds {
		crd, _ := typed(u) // One that cannot be read adds nothing.
		for _, served := range crd.Spec.Versions {
			if api := crd.Spec.Group + "/" + served.Name; served.Served {
				revision.APIVersions = append(revision.APIVersions, api, api+"/"+crd.Spec.Names.Kind)
			}
		}
	}
	return c.Renderer.Release(ctx, job, revision, c.Target.Config())
}
