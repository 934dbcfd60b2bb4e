package helm

import (
	"fmt"
	"maps"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"strata.dev/strata/internal/helmrecord"
	"strata.dev/strata/internal/render"
)

// dryRun renders the release's next Helm revision as if the CRDs were served.
func (r *rollout) dryRun(crds []*unstructured.Unstructured) (helmrecord.Record, []*unstructured.Unstructured, error) {
	revision := render.Revision{Version: 1}
	if latest := r.history.latest(); latest != nil {
		revision.Version = latest.version + 1
	}
	if running := r.history.running; running != nil {
		revision.Upgrade, revision.FirstDeployed = true, running.release.Info.FirstDeployed
	}
	job := r.Job(r.chart, r.values)
	job.Patches = r.change.Patches
	return r.Render(r.ctx, job, revision, crds)
}

// render returns the record of the release's next Helm revision, and sets the rollout's manifest. It writes nothing.
func (r *rollout) render() (*record, error) {
	labels, chart := map[string]string{}, r.chart
	if r.history.running != nil {
		maps.Copy(labels, r.history.latest().release.Labels)
	}
	if r.change.Redeploy != "" {
		labels[redeployLabel] = r.change.Redeploy
	}
	stored, manifest, err := r.dryRun(nil)
	if err != nil {
		return nil, err
	}
	release, err := stored.State()
	if err != nil {
		return nil, fmt.Errorf("reading what was rendered: %w", err)
	}
	release.Labels = labels
	release.Chart = &chartv2.Chart{Metadata: &chartv2.Metadata{Name: chart.Name, Version: chart.Version, AppVersion: chart.AppVersion}}
	next := &record{version: release.Version, release: release, revision: r.change.Revision, stored: stored}
	next.identify(manifest)
	r.setManifest(manifest)
	return next, nil
}
