// Package helm is the built-in backend. It renders with the Helm SDK, applies the result itself, and needs nothing else.
package helm

import (
	"context"
	"errors"
	"fmt"
	"strings"

	rcommon "helm.sh/helm/v4/pkg/release/common"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/target"
)

// Backend delivers releases with the Helm SDK. It holds no state: Helm's storage on the target is the only record.
// Its errors have passed through target.Explain.
type Backend struct{}

var _ backend.Backend = (*Backend)(nil)

// New returns the backend.
func New() *Backend { return &Backend{} }

// Observe implements backend.Backend.
func (*Backend) Observe(ctx context.Context, release backend.Release) (backend.Observation, error) {
	return observe(ctx, release.Target, release.Key, release.Backend == ordered.Backend)
}

// Observe reads a release from Helm's storage, whoever wrote it. A release that was uninstalled with its
// history kept is absent, but still has its status and owner.
func Observe(ctx context.Context, client *target.Client, key types.NamespacedName) (backend.Observation, error) {
	return observe(ctx, client, key, false)
}

func observe(ctx context.Context, client *target.Client, key types.NamespacedName, anyNamespace bool) (backend.Observation, error) {
	h, err := listHistory(ctx, client, key)
	if err == nil {
		h.anyNamespace = anyNamespace
		err = h.load(ctx)
	}
	if err != nil {
		return backend.Observation{}, target.Explain(err)
	}
	return h.observation(ctx, false)
}

// Adopt implements backend.Backend.
func (*Backend) Adopt(ctx context.Context, release backend.Release) error {
	h, err := loadHistory(ctx, release.Target, release.Key)
	if err != nil {
		return target.Explain(err)
	}
	if h.latest() == nil {
		return fmt.Errorf("there is no release %s to adopt", release.Key)
	}
	return target.Explain(h.setMark(ctx, h.latest(), markOf(release)))
}

// Abandon implements backend.Backend. It gives up on a cluster that it cannot reach or may not change:
// a mark that names no existing App holds nothing, and must not keep the App from going.
func (*Backend) Abandon(ctx context.Context, release backend.Release) error {
	if release.Target == nil {
		return nil
	}
	err := abandon(ctx, release)
	if target.IsUnreachable(err) || apierrors.IsForbidden(err) || errors.Is(err, errUnreadable) {
		return nil
	}
	return err
}

func abandon(ctx context.Context, release backend.Release) error {
	h, err := loadHistory(ctx, release.Target, release.Key)
	if err != nil {
		return err
	}
	// Older records lose the mark too, or a rollback would bring it back.
	for _, r := range h.records {
		if backend.OwnerIn(r.labels) != release.Owner() {
			continue
		}
		if err := h.setMark(ctx, r, mark{}); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// observation leaves out the manifest and the values if it is to be brief.
func (h *history) observation(ctx context.Context, brief bool) (backend.Observation, error) {
	latest := h.latest()
	if latest == nil {
		return backend.Observation{Installation: appv1.InstallationAbsent}, nil
	}
	for _, r := range []*record{latest, h.running} {
		if r != nil && !brief {
			if err := h.makeWhole(ctx, r); err != nil {
				return backend.Observation{}, err
			}
		}
	}
	marked := markIn(latest.labels)
	o := backend.Observation{
		Installation: appv1.InstallationIncomplete,
		Owner:        marked.owner,
		Backend:      marked.backend,
		Status:       appv1.ReleaseState(latest.status()),
		Description:  latest.description,
		WrittenAt:    latest.release.Info.LastDeployed,
		Manifest:     latest.release.Manifest,
	}
	switch {
	case latest.status() == rcommon.StatusDeployed:
		o.Installation = appv1.InstallationComplete
	case latest.status() == rcommon.StatusUninstalled:
		o.Installation = appv1.InstallationAbsent
	}
	if latest != h.running && !brief {
		o.Attempted = &backend.Attempted{Values: latest.release.Config}
	}
	if h.running == nil {
		return o, nil
	}
	found, err := h.objectsOf(ctx, h.running)
	if err != nil {
		return o, err
	}
	release := h.running.release
	o.Running = &backend.Running{
		Revision:   h.running.revision,
		Chart:      release.Chart.Metadata.Name,
		Version:    release.Chart.Metadata.Version,
		AppVersion: release.Chart.Metadata.AppVersion,
		Values:     release.Config,
		Objects:    found.objects,
		Rules:      found.rules,
		Number:     release.Version,
	}
	return o, nil
}

// StateOf returns the app platform's word for an error of Deploy, or "" if it has none.
// Helm tells these errors apart only by their text.
func StateOf(err error) appv1.ReleaseState {
	switch refused, _ := errors.AsType[*objects.RefusedError](err); {
	case err == nil:
		return ""
	case refused != nil && refused.Reason == appv1.RefusalNotOwned,
		strings.Contains(err.Error(), "exists and cannot be imported into the current release"):
		return appv1.ReleaseAlreadyExists
	case strings.Contains(err.Error(), "values don't meet the specifications of the schema"):
		return appv1.ReleaseValuesSchemaViolation
	case errors.Is(err, render.ErrManifest), strings.Contains(err.Error(), "YAML parse error on"):
		return appv1.ReleaseInvalidManifest
	}
	return ""
}
