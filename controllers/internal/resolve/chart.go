package resolve

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/patches"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/revision"
	"strata.dev/strata/pkg/values"
)

// maxDifferences bounds the list of differences in a status.
const maxDifferences = 50

// entryOf returns the chart's name in its catalog.
func entryOf(chart *appv1.Chart) string { return cmp.Or(chart.Entry, chart.Name) }

// revisionOf takes the digest of the patches.
func revisionOf(chart *appv1.Chart, release types.NamespacedName, merged map[string]any, patches string) (appv1.Revision, error) {
	return revision.Of(revision.Content{
		Chart: chart.Name, Version: chart.Version, ReleaseName: release.Name, ReleaseNamespace: release.Namespace, Values: merged, Patches: patches,
	})
}

// deployed is what runs, by the newest knowledge.
type deployed struct {
	revision appv1.Revision
	// chart is empty if it is not known.
	chart, version string
}

func deployedOf(s *appv1.AppStatus, seen *delivery.Observation) deployed {
	if seen.Known() {
		if seen.Running == nil {
			return deployed{}
		}
		return deployed{seen.Running.Revision, seen.Running.Chart, seen.Running.Version}
	}
	d := deployed{revision: s.DeployedRevision, version: s.Version}
	if s.Admission.Chart != nil && s.AdmittedRevision == s.DeployedRevision {
		d.chart = s.Admission.Chart.Name
	}
	return d
}

// knownPin returns a chart that fits the spec and, with these values, gives a revision that the App already has.
// With it the App can be resolved without its repository.
func knownPin(app *appv1.App, runs deployed, release types.NamespacedName, merged map[string]any, patches string) (*appv1.Chart, appv1.Revision) {
	s := &app.Status
	for _, pin := range []*appv1.Chart{s.Resolution.Chart, s.Admission.Chart, {Name: app.Spec.Name, Version: runs.version}} {
		if pin == nil || pin.Version == "" || entryOf(pin) != app.Spec.Name || !catalog.Matches(app.Spec.Version, pin.Version) {
			continue
		}
		if r, err := revisionOf(pin, release, merged, patches); err == nil && (r == runs.revision || r == s.DesiredRevision) {
			return pin.DeepCopy(), r
		}
	}
	return nil, ""
}

// chartName returns the name in the Chart.yaml of the App's chart, as far as that is known.
func chartName(app *appv1.App) string {
	name := app.Spec.Name
	for _, pin := range []*appv1.Chart{app.Status.Admission.Chart, app.Status.Resolution.Chart} {
		if pin != nil && entryOf(pin) == app.Spec.Name {
			name = pin.Name
		}
	}
	return name
}

// floorOf returns the version that a range must not go below: the deployed one, if it is of the same chart.
func floorOf(app *appv1.App, runs deployed) string {
	if runs.chart != "" && runs.chart != chartName(app) {
		return ""
	}
	return runs.version
}

// pinChart finds the App's chart, and puts it into the resolution with the revision that it gives.
func (r *Resolver) pinChart(ctx context.Context, app *appv1.App, source catalog.Source, merged *values.Merged, seen *delivery.Observation, into *delivery.Resolution) error {
	from := appv1.Reference{Namespace: source.Catalog.Namespace, Name: source.Catalog.Name}
	at, runs, isRange := r.Requested(app).Found(seen), deployedOf(&app.Status, seen), catalog.IsRange(app.Spec.Version)
	digest, err := patches.Digest(app.Spec.Patches)
	if err != nil {
		return newProblem(appv1.ReasonInvalid, "", err.Error(), appv1.ObjectReference{})
	}
	known, knownRevision := knownPin(app, runs, at.Release, merged.Values, digest)
	running := known != nil && knownRevision == runs.revision
	if runs.revision != "" && !running {
		// With the running chart, only other values or patches give another revision.
		chart := &appv1.Chart{Name: cmp.Or(runs.chart, chartName(app)), Version: runs.version}
		if same, err := revisionOf(chart, at.Release, merged.Values, digest); err == nil && same != member.WithoutPrefix(runs.revision) {
			into.ValuesDifferFrom = runs.revision
		}
	}
	keep := func() error {
		known.Catalog, into.Chart, into.Revision = from, known, knownRevision
		return nil
	}
	if running && known.Catalog == from && !isRange {
		return keep()
	}

	// A repository can take minutes.
	merged.Values = nil
	memory.Release(ctx)
	version, err := r.Charts.Resolve(ctx, source, app.Spec.Name, app.Spec.Version, floorOf(app, runs))
	// A range that still selects the running version needs no chart: the repository may have withdrawn it, or count the pull.
	if running && isRange && catalog.Matches(version, runs.version) {
		return keep()
	}
	var chart *catalog.Chart
	var repository catalog.Repository
	if err == nil {
		chart, repository, err = r.Charts.Get(ctx, source, app.Spec.Name, version)
	}
	if found := ProblemIn(err); found != nil && known != nil {
		// What is wrong with the archive of the running version matters only once there is something to deploy.
		harmless := running && !isRange && found.State == appv1.ReleaseChartPullFailed
		if found.Reason == appv1.ReasonFailed || harmless {
			cause := merged.Redactor.Redact(found.Message)
			log.FromContext(ctx).V(1).Info("Keeping the known chart", "app", keys.Of(app).String(), "error", cause)
			if isRange && !catalog.Matches(version, known.Version) {
				into.Warnings = append(into.Warnings, appv1.Warning{
					Reason: appv1.WarningRangeUnchecked, Object: found.Object,
					Message: fmt.Sprintf("the range %s cannot be checked, and stays at version %s: %s", app.Spec.Version, known.Version, cause),
				})
			}
			return keep()
		}
	}
	if err == nil {
		err = r.checkChart(app, chart)
	}
	if err == nil {
		err = reparse(ctx, merged)
	}
	if err != nil {
		return err
	}
	pin := &appv1.Chart{Catalog: from, Name: chart.Name, Version: chart.Version}
	if chart.Name != app.Spec.Name {
		pin.Entry = app.Spec.Name
	}
	desired, err := revisionOf(pin, at.Release, merged.Values, digest)
	// If the backend cannot get ready for the change now, the delivery tries again and reports it.
	if preparer, ok := r.Backends[at.Backend].(backend.Preparer); ok && err == nil && desired != runs.revision && !r.AdoptOnly {
		if err := preparer.Prepare(ctx, app, backend.Change{Chart: chart, Catalog: source.Catalog, Repository: repository}); err != nil {
			log.FromContext(ctx).V(1).Info("Cannot prepare the change", "app", keys.Of(app).String(), "error", err.Error())
		}
	}
	into.Chart, into.Revision = pin, desired
	return err
}

func (r *Resolver) checkChart(app *appv1.App, chart *catalog.Chart) error {
	if r.Trust.Trusts(app.Namespace) {
		return nil
	}
	return chart.CheckSchemas()
}

func differences(runs *backend.Running, resolved *delivery.Resolution, desired map[string]any) []string {
	chart := resolved.Chart
	if runs == nil {
		return nil
	}
	var found []string
	if runs.Chart != chart.Name {
		found = append(found, fmt.Sprintf("chart: %s, not %s", runs.Chart, chart.Name))
	}
	if revision.CanonicalVersion(runs.Version) != revision.CanonicalVersion(chart.Version) {
		found = append(found, fmt.Sprintf("version: %s, not %s", runs.Version, chart.Version))
	}
	for _, key := range values.DifferingKeys(runs.Values, desired) {
		found = append(found, "values: "+key)
	}
	if found == nil && member.WithoutPrefix(runs.Revision) != resolved.Revision {
		return []string{"patches"}
	}
	if extra := len(found) - maxDifferences; extra > 0 {
		found = append(found[:maxDifferences], fmt.Sprintf("and %d more", extra))
	}
	return found
}
