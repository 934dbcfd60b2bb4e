package flux

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
)

// declared returns the objects that Helm may delete: those of the running revision and of the last one. It leaves out,
// with a warning, those that Strata may not read, since its rights can be fewer than Flux's.
func declared(ctx context.Context, c *objects.Client, stored backend.Observation) (objects.Set, error) {
	if stored.Installation == appv1.InstallationAbsent {
		return nil, nil
	}
	last, err := render.Parse(ctx, stored.Manifest)
	if err != nil {
		return nil, fmt.Errorf("reading the manifest of release %s: %w", c.Key, err)
	}
	all, readable := c.SetOf(append(objectsOf(stored.Running), last...)), map[health.Object]bool{}
	for id, u := range all {
		place := health.Object{GVK: u.GroupVersionKind(), Namespace: c.Object(u).Namespace}
		if _, asked := readable[place]; !asked {
			_, err := health.Get(ctx, c.Target, c.Object(u))
			if readable[place] = !apierrors.IsForbidden(err); !readable[place] {
				c.Warnf(appv1.WarningBackendLimit, u, "Flux may delete %s even if it is someone else's by now, because Strata may not read it; "+
					"grant Strata the permission to get that kind", objects.Name(u))
			}
		}
		if !readable[place] {
			delete(all, id)
		}
	}
	return all, nil
}

// objectsOf returns a revision's objects, with no more than their kinds and names. The revision may be nil.
func objectsOf(running *backend.Running) (all []*unstructured.Unstructured) {
	if running == nil {
		return nil
	}
	for _, o := range running.Objects {
		u := &unstructured.Unstructured{}
		u.SetGroupVersionKind(o.GVK)
		u.SetNamespace(o.Namespace)
		u.SetName(o.Name)
		all = append(all, u)
	}
	return all
}

// prepare does on the target what must come before Flux's work: it keeps Helm from deleting what must stay, and
// applies the CRDs.
func (a *attempt) prepare(ctx context.Context) error {
	stored := backend.Observation{Installation: appv1.InstallationAbsent}
	var err error
	if !a.change.Unrecorded {
		if stored, err = a.backend.options.Storage.Observe(ctx, a.release); err != nil {
			return err
		}
	}
	existing, err := declared(ctx, a.objects, stored)
	if err != nil {
		return err
	}
	// Flux has nothing to do for a revision that is deployed, whatever has become of its objects.
	if stored.Installation == appv1.InstallationComplete && stored.Running != nil && stored.Running.Revision == a.change.Revision {
		manifest := slices.Collect(maps.Values(existing))
		rules := a.objects.RulesOf(manifest, a.change.HealthChecks)
		var missing []objects.Found
		var live []*unstructured.Unstructured
		missing, live, err = a.objects.Missing(ctx, manifest, nil)
		a.incomplete = len(missing) > 0 ||
			a.change.Wait && slices.ContainsFunc(live, func(u *unstructured.Unstructured) bool { return rules.For(u).Edited(u) != "" })
	} else {
		a.protected, err = a.objects.Protect(ctx, existing, a.change.Chart)
	}
	if err != nil {
		return err
	}
	return a.applyCRDs(ctx, stored.Running != nil)
}

// applyCRDs applies crds/ in Flux's place, which would write over any CRD of the same name. Where Strata lacks the
// right, it leaves them to Flux if there is none that must be left alone.
func (a *attempt) applyCRDs(ctx context.Context, installed bool) error {
	crds, free, err := a.objects.CRDs(ctx, a.change.Chart, a.values)
	if err != nil || len(crds) == 0 {
		return err
	}
	defer free()
	chosen, leftAlone, err := a.objects.ChooseCRDs(ctx, crds, installed)
	if err != nil {
		return err
	}
	if err = a.objects.WriteCRDs(ctx, chosen); apierrors.IsForbidden(err) && !leftAlone {
		return nil
	}
	a.crdsApplied = true
	return err
}

// unprotect undoes what prepare did for the upgrade, and decides of the protected objects that have left the chart.
func (a *attempt) unprotect(ctx context.Context, manifest string) error {
	c := a.objects
	found, err := c.Read(ctx, slices.Collect(maps.Values(a.protected)))
	if err != nil || len(found) == 0 {
		return err
	}
	parsed, err := render.Parse(ctx, manifest)
	if err != nil {
		return err
	}
	shipped, dropped := c.SetOf(parsed), objects.Set{}
	for _, f := range found {
		if f.Live == nil {
			continue
		}
		if err := c.Unprotect(ctx, f.Live, shipped[c.ID(f.Live)]); err != nil {
			return err
		}
		if owner := objects.OwnerOf(f.Wanted); shipped[c.ID(f.Live)] == nil {
			dropped[c.ID(f.Live)] = f.Wanted
		} else if owner != "" && owner != objects.OwnerOf(f.Live) && !c.App.Spec.TakeOwnership {
			c.Warnf(appv1.WarningBackendLimit, f.Live, "Flux has taken %s back from the release %s; remove it from one of the two charts",
				objects.Name(f.Live), owner)
		}
	}
	removal, err := c.PlanRemoval(ctx, dropped, a.change.Chart, nil)
	if err != nil {
		return err
	}
	removal.WarnOfUnmarked()
	return removal.Run(ctx)
}

// mustUninstallItself reports whether Flux's uninstall would delete what must stay, or in the wrong order.
func (b *Backend) mustUninstallItself(ctx context.Context, release backend.Release) (bool, error) {
	stored, err := b.options.Storage.Observe(ctx, release)
	if err != nil {
		return false, err
	}
	c := &objects.Client{Release: release}
	existing, err := declared(ctx, c, stored)
	if err != nil {
		return false, err
	}
	removal, err := c.PlanRemoval(ctx, existing, nil, nil)
	if err != nil {
		return false, err
	}
	hazard, err := removal.Hazard(ctx)
	if err != nil || hazard == "" {
		return false, err
	}
	// Once the HelmRelease has gone, Flux can no longer do what Strata may not.
	return true, wrap(removal.DryRun(ctx), "the uninstall cannot be left to Flux, since %s", hazard)
}

func timeoutOf(app *appv1.App) time.Duration {
	if app.Status.DeployedRevision == "" {
		return app.Spec.Install.Timeout.Duration()
	}
	return app.Spec.Upgrade.Timeout.Duration()
}
