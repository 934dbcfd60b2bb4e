package flux

import (
	"context"
	"errors"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/kustomize"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/patches"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/target"
)

// setPatches has Flux apply the change's patches, to hooks too, and mark the manifest with them.
func setPatches(hr *helmv2.HelmRelease, release backend.Release, change backend.Change) {
	if len(change.Patches) == 0 {
		return
	}
	renderer := &helmv2.Kustomize{}
	for _, patch := range change.Patches {
		var converted kustomize.Patch
		converted.Patch, _ = patches.Canonical(patch.Patch) // A patch that cannot be read has no revision.
		if patch.Target != (appv1.PatchTarget{}) {
			converted.Target = new(kustomize.Selector(patch.Target))
		}
		renderer.Patches = append(renderer.Patches, converted)
	}
	digest, _ := patches.Digest(change.Patches)
	hr.Spec.PostRenderers, hr.Spec.PostRenderStrategy = []helmv2.PostRenderer{{Kustomize: renderer}}, helmv2.PostRenderStrategyCombined
	hr.Spec.CommonMetadata = &helmv2.CommonMetadata{Annotations: map[string]string{patches.Annotation: patches.Mark(release.Key, digest)}}
}

// checkPatches renders the chart itself, because Flux passes over a patch that matches nothing.
func (a *attempt) checkPatches(ctx context.Context) error {
	if len(a.change.Patches) == 0 {
		return nil
	}
	crds, free, err := a.objects.CRDs(ctx, a.change.Chart, a.values)
	if err == nil {
		defer free()
		job := a.objects.Job(a.change.Chart, a.values)
		job.Patches, job.Floats = a.change.Patches, true
		revision := render.Revision{Version: 1}
		if a.release.App.Status.DeployedRevision != "" {
			revision = render.Revision{Version: 2, Upgrade: true}
		}
		_, _, err = a.objects.Render(ctx, job, revision, crds)
	}
	if _, refused := errors.AsType[*patches.Error](err); err == nil || refused || ctx.Err() != nil || target.IsUnreachable(err) {
		return err
	}
	// Flux may have rights for a lookup that Strata lacks. Any other error it will find itself.
	a.objects.Warnf(appv1.WarningBackendLimit, nil, "Flux passes over a patch that matches nothing, and Strata could not render the chart to look for one: %v", err)
	return nil
}
