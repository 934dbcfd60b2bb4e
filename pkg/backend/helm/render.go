package helm

import (
	"fmt"
	"maps"

	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"strata.dev/strata/internal/render"
)

// render returns the record of the release's next Helm revision, and sets the rollout's manifest. It writes nothing.
// Templates see the capabilities that the cluster has now.
func (r *rollout) render() (*record, error) {
	apis, err := r.Target.APIs(r.ctx)
	if err != nil {
		return nil, err
	}
	version, err := r.Target.Version(r.ctx)
	if err != nil {
		return nil, err
	}
	revision := render.Revision{
		Name: r.Key.Name, Namespace: r.Key.Namespace, Version: 1,
		APIVersions: apis.Versions, KubeVersion: common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor},
	}
	labels := map[string]string{}
	if latest := r.history.latest(); latest != nil {
		revision.Version = latest.version + 1
	}
	if running := r.history.running; running != nil {
		revision.Upgrade, revision.FirstDeployed = true, running.release.Info.FirstDeployed
		maps.Copy(labels, r.history.latest().release.Labels)
	}
	chart := r.chart
	stored, manifest, err := r.Renderer.Release(r.ctx, r.Job(chart, r.values), revision, r.Target.Config())
	if err != nil {
		return nil, err
	}
	release, err := stored.State()
	if err != nil {
		return nil, fmt.Errorf("reading what was rendered: %w", err)
	}
	release.Labels = labels
	release.Chart = &chartv2.Chart{Metadata: &chartv2.Metadata{Name: chart.Name, Version: chart.Version, AppVersion: chart.AppVersion}}
	next := &record{version: revision.Version, release: release, revision: r.change.Revision, stored: stored}
	next.identify(manifest)
	r.setManifest(manifest)
	return next, nil
}
