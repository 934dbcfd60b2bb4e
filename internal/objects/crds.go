package objects

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/health"
)

// Job returns one for the release's Renderer. The values are JSON.
func (c *Client) Job(chart *catalog.Chart, values []byte) render.Job {
	return render.Job{Chart: chart, Values: values, Waiting: c.Waiting}
}

// CRDs returns the objects of the crds/ folders of a chart, and of the subcharts that its values enable. It reserves
// the memory for reading and writing them, which free gives back.
func (c *Client) CRDs(ctx context.Context, chart *catalog.Chart, values []byte) (_ []*unstructured.Unstructured, free func(), _ error) {
	if c.App.Spec.Install.SkipCRDs {
		return nil, func() {}, nil
	}
	return c.Renderer.CRDs(ctx, c.Job(chart, values))
}

// ChooseCRDs returns the CRDs that are the release's to write, and warns of the others where they differ. installed
// says that the release has run before. leftAlone is set if writing the others too would change something.
func (c *Client) ChooseCRDs(ctx context.Context, crds []*unstructured.Unstructured, installed bool) (chosen []Found, leftAlone bool, _ error) {
	// A chart and its subchart may both ship a CRD. As with Helm, the first counts.
	seen := Set{}
	found, err := c.Read(ctx, slices.DeleteFunc(slices.Clone(crds), func(u *unstructured.Unstructured) bool {
		repeated := seen[c.ID(u)] != nil
		seen[c.ID(u)] = u
		return repeated
	}))
	if err != nil {
		return nil, false, err
	}
	for _, f := range found {
		// A rollback leaves a CRD as it is. The older one could drop fields or a stored version that objects now have.
		if (f.Live == nil || c.App.Status.RolledBack == nil) && c.mayWriteCRD(f, installed) {
			chosen = append(chosen, f)
		} else if differs, _ := compare(f.Live, f.Wanted); differs || OwnerOf(f.Live) != "" {
			leftAlone = true
		}
	}
	return chosen, leftAlone, nil
}

func (c *Client) mayWriteCRD(f Found, installed bool) bool {
	if c.ownsCRD(f) {
		return true
	}
	differs, lost := compare(f.Live, f.Wanted)
	owner, cause := OwnerOf(f.Live), "it was there before this release"
	switch {
	case !differs:
		return false
	case owner != "":
		cause = "it belongs to the release " + owner
	// Helm itself does not mark what crds/ installs, so this may be the release's own. It may grow, which costs nobody data.
	case installed && lost == "":
		return true
	case installed:
		cause = "nothing says that this release installed it"
	}
	if lost != "" {
		cause += ", and the chart's lacks " + lost
	}
	c.Warnf(appv1.WarningCRDNotApplied, f.Live, "%s differs from the chart's and is left alone, because %s; "+
		"if the App needs the chart's, set spec.takeOwnership: true before its next change", Name(f.Live), cause)
	return false
}

func (c *Client) ownsCRD(f Found) bool {
	return f.Live == nil || OwnerOf(f.Live) == c.Key.String() || c.App.Spec.TakeOwnership
}

// WriteCRDs writes what ChooseCRDs returned, and returns once the CRDs are served.
func (c *Client) WriteCRDs(ctx context.Context, chosen []Found) error {
	var written []*unstructured.Unstructured
	for _, f := range chosen {
		crd, err := c.writeCRD(ctx, f)
		if err != nil {
			return fmt.Errorf("applying the chart's CRDs: %w", err)
		}
		written = append(written, crd)
	}
	return c.Await(ctx, func(ctx context.Context) error { return health.WaitHooks(ctx, c.Target, written, c.Waiting) })
}

func (c *Client) writeCRD(ctx context.Context, f Found) (*unstructured.Unstructured, error) {
	if c.ownsCRD(f) {
		merge(f.Wanted, "annotations", map[string]any{InstalledByAnnotation: c.Key.String()})
	}
	// Two Apps of a layer may ship one CRD. Unlike an apply, a create lets only the first have it.
	if f.Live == nil {
		crd, err := c.create(ctx, f.Wanted)
		if !apierrors.IsAlreadyExists(err) {
			return crd, err
		}
		if f.Live, err = health.Get(ctx, c.Target, c.Object(f.Wanted)); f.Live == nil {
			return nil, errors.Join(fmt.Errorf("%s is being changed by someone else", Name(f.Wanted)), err)
		}
		if !c.mayWriteCRD(f, false) {
			return f.Live, nil
		}
	}
	// How a CRD is applied has no bearing on how the release's manifest is.
	apart := &Client{Release: c.Release, Timeout: c.Timeout}
	apart.Warn = nil
	written, err := apart.Apply(ctx, []Found{f})
	if err != nil {
		return nil, err
	}
	// A manifest that held the CRD until now must not delete it.
	if heldBy(written[0]) != "" {
		err = c.patch(ctx, written[0], withAnnotations(map[string]any{releaseNameAnnotation: nil, releaseNamespaceAnnotation: nil}))
	}
	return written[0], err
}

// RestoreCRDs creates those of the chart's CRDs that are gone.
func (c *Client) RestoreCRDs(ctx context.Context, chart *catalog.Chart, values []byte) error {
	crds, free, err := c.CRDs(ctx, chart, values)
	if err != nil {
		return err
	}
	defer free()
	found, err := c.Read(ctx, crds)
	if err != nil {
		return err
	}
	return c.WriteCRDs(ctx, slices.DeleteFunc(found, func(f Found) bool { return f.Live != nil }))
}
