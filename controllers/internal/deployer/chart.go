package deployer

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/revision"
	"strata.dev/strata/pkg/values"
)

// maxDifferences bounds the list of differences in a status.
const maxDifferences = 50

// entryOf returns the chart's name in its catalog.
func entryOf(chart *appv1.Chart) string { return cmp.Or(chart.Entry, chart.Name) }

func revisionOf(chart *appv1.Chart, at site, merged map[string]any) (appv1.Revision, error) {
	return revision.Of(revision.Content{
		Chart: chart.Name, Version: chart.Version, ReleaseName: at.Release.Name, ReleaseNamespace: at.Release.Namespace, Values: merged,
	})
}

// deployed is what runs, by the newest knowledge.
type deployed struct {
	revision appv1.Revision
	// chart is empty if it is not known.
	chart, version string
}

func (p *pass) deployed() deployed {
	s := &p.app.Status
	if seen := p.sighting; seen != nil && seen.obstacle == nil {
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
func knownPin(app *appv1.App, runs deployed, at site, merged map[string]any) (*appv1.Chart, appv1.Revision) {
	s := &app.Status
	for _, pin := range []*appv1.Chart{s.Resolution.Chart, s.Admission.Chart, {Name: app.Spec.Name, Version: runs.version}} {
		if pin == nil || pin.Version == "" || entryOf(pin) != app.Spec.Name || !catalog.Matches(app.Spec.Version, pin.Version) {
			continue
		}
		if r, err := revisionOf(pin, at, merged); err == nil && (r == runs.revision || r == s.DesiredRevision) {
			return pin.DeepCopy(), r
		}
	}
	return nil, ""
}

// floorOf returns the version that a range must not go below: the deployed one, if it is of the same chart.
func floorOf(app *appv1.App, runs deployed) string {
	name := app.Spec.Name
	for _, pin := range []*appv1.Chart{app.Status.Admission.Chart, app.Status.Resolution.Chart} {
		if pin != nil && entryOf(pin) == app.Spec.Name {
			name = pin.Name
		}
	}
	if runs.chart != "" && runs.chart != name {
		return ""
	}
	return runs.version
}

// pinChart finds the App's chart, and returns it with the revision that it gives.
func (p *pass) pinChart(source catalog.Source, at site, merged *values.Merged) (*appv1.Chart, appv1.Revision, error) {
	from := appv1.Reference{Namespace: source.Catalog.Namespace, Name: source.Catalog.Name}
	runs := p.deployed()
	known, knownRevision := knownPin(p.app, runs, at, merged.Values)
	if known != nil && known.Catalog == from && knownRevision == runs.revision && !isRange(p.app) {
		return known, knownRevision, nil
	}

	version, err := p.charts.Resolve(p.waiting, source, p.app.Spec.Name, p.app.Spec.Version, floorOf(p.app, runs))
	var chart *catalog.Chart
	var repository catalog.Repository
	if err == nil {
		chart, repository, err = p.charts.Get(p.waiting, source, p.app.Spec.Name, version)
	}
	if found := problemIn(err); found != nil && known != nil {
		dropped := isRange(p.app) && knownRevision == runs.revision && catalog.Matches(version, runs.version)
		if found.Reason == appv1.ReasonFailed || dropped {
			p.logger().V(1).Info("Keeping the known chart", "error", merged.Redactor.Redact(found.Message))
			known.Catalog = from
			return known, knownRevision, nil
		}
	}
	if err == nil {
		err = p.checkChart(p.app, chart)
	}
	if err != nil {
		return nil, "", err
	}
	pin := &appv1.Chart{Catalog: from, Name: chart.Name, Version: chart.Version}
	if chart.Name != p.app.Spec.Name {
		pin.Entry = p.app.Spec.Name
	}
	r, err := revisionOf(pin, at, merged.Values)
	if err == nil && r != runs.revision {
		p.prepare(at, backend.Change{Chart: chart, Catalog: source.Catalog, Repository: repository})
	}
	return pin, r, err
}

// prepare lets the backend get ready for a change. If that fails, the delivery tries again and reports it.
func (p *pass) prepare(at site, change backend.Change) {
	if preparer, ok := p.Backends[at.backend].(backend.Preparer); ok && !p.AdoptOnly {
		if err := preparer.Prepare(p.waiting, p.app, change); err != nil {
			p.logger().V(1).Info("Cannot prepare the change", "error", err.Error())
		}
	}
}

func (d *Deployer) checkChart(app *appv1.App, chart *catalog.Chart) error {
	if d.Trust.Trusts(app.Namespace) {
		return nil
	}
	return chart.CheckSchemas()
}

// fetchAdmitted returns a change that holds the App's admitted chart, whatever its spec says now.
func (d *Deployer) fetchAdmitted(ctx context.Context, app *appv1.App, retry bool) (backend.Change, error) {
	change, pin := backend.Change{Revision: app.Status.AdmittedRevision}, app.Status.Admission.Chart
	if pin == nil {
		return change, fmt.Errorf("the admission of revision %s names no chart", change.Revision)
	}
	// The App's present Catalog stands in where the revision is the same: it may have been changed to mend the delivery.
	if desired := app.Status.Resolution.Chart; desired != nil && app.Status.DesiredRevision == change.Revision {
		pin = desired
	}
	source, err := d.sourceOf(ctx, app, types.NamespacedName{Namespace: pin.Catalog.Namespace, Name: pin.Catalog.Name})
	if err != nil {
		return change, err
	}
	fetch := d.charts.Get
	if retry {
		fetch = d.charts.Refresh
	}
	change.Catalog = source.Catalog
	if change.Chart, change.Repository, err = fetch(ctx, source, entryOf(pin), pin.Version); err != nil {
		return change, err
	}
	if change.Chart.Name != pin.Name || revision.CanonicalVersion(change.Chart.Version) != revision.CanonicalVersion(pin.Version) {
		return change, fmt.Errorf("%w: Catalog %s now serves the chart %s %s in its place", errResolveAgain, pin.Catalog.Name, change.Chart.Name, change.Chart.Version)
	}
	return change, d.checkChart(app, change.Chart)
}

func (d *Deployer) sourceOf(ctx context.Context, app *appv1.App, key types.NamespacedName) (catalog.Source, error) {
	var source catalog.Source
	// The key comes from the status, which a tenant may be able to write.
	if inputs.MayUseCatalog(app, key.Namespace, d.Trust) {
		source.Catalog = d.Inputs.Catalog(key)
	}
	if source.Catalog == nil {
		return source, newProblem(appv1.ReasonInvalid, appv1.ReleaseResourceNotFound, fmt.Sprintf("Catalog %s was not found", key))
	}
	if credentials, ok := inputs.Credentials(source.Catalog); ok {
		var secret corev1.Secret
		if err := d.live.Get(ctx, credentials.Object(), &secret); err != nil {
			return source, fmt.Errorf("reading %s: %w", credentials, err)
		}
		source.Secret = secret.Data
	}
	return source, nil
}

// differences compares the release with the App. Where the release was not just read, it repeats the last comparison.
func (p *pass) differences(chart *appv1.Chart, merged *values.Merged) []string {
	if p.sighting == nil || p.sighting.obstacle != nil {
		return p.app.Status.Resolution.Differences
	}
	return differencesOf(p.sighting.Running, chart, merged.Values)
}

func differencesOf(runs *backend.Running, chart *appv1.Chart, desired map[string]any) []string {
	if runs == nil {
		return nil
	}
	var differences []string
	if runs.Chart != chart.Name {
		differences = append(differences, fmt.Sprintf("chart: %s, not %s", runs.Chart, chart.Name))
	}
	if revision.CanonicalVersion(runs.Version) != revision.CanonicalVersion(chart.Version) {
		differences = append(differences, fmt.Sprintf("version: %s, not %s", runs.Version, chart.Version))
	}
	for _, key := range values.DifferingKeys(runs.Values, desired) {
		differences = append(differences, "values: "+key)
	}
	if extra := len(differences) - maxDifferences; extra > 0 {
		differences = append(differences[:maxDifferences], fmt.Sprintf("and %d more", extra))
	}
	return differences
}
