package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/aymanbagabas/go-udiff"
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/frozen"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/patches"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/backend/helm"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/revision"
	"strata.dev/strata/pkg/target"
	"strata.dev/strata/pkg/values"
)

// Diff is what deploying an App would do to its release.
type Diff struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Objects are those that would be created, changed or deleted.
	Objects []ObjectDiff `json:"objects"`
	// Hooks are those that would run.
	Hooks []string `json:"hooks,omitempty"`
}

// ObjectDiff is the change to one object.
type ObjectDiff struct {
	appv1.ObjectReference
	// Diff is a unified diff of its YAML.
	Diff string `json:"diff"`
}

// Differ renders Apps.
type Differ struct {
	Reader
	Targets *target.Pool
	Charts  *catalog.Cache
}

// Diff compares what the App renders to with the manifest that its release last applied.
func (d *Differ) Diff(ctx context.Context, app *appv1.App) (Diff, error) {
	diff := Diff{Namespace: app.Namespace, Name: app.Name, Objects: []ObjectDiff{}}
	in, err := d.read(ctx, app)
	if err != nil {
		return diff, err
	}
	merged, err := values.Merge(in.values)
	if err != nil {
		return diff, err
	}
	c, err := d.connect(app, in)
	if err != nil {
		return diff, err
	}
	stored, err := helm.Observe(ctx, c.Target, c.Key)
	if err != nil {
		return diff, err
	}
	hidden, err := in.secrets(app, merged, stored)
	if err != nil {
		return diff, err
	}
	pairs, hooks, err := d.compare(ctx, c, in, merged, stored)
	if err != nil {
		return diff, errors.New(hidden.redact(err.Error()))
	}
	for _, p := range pairs {
		if changed := p.diff(hidden); changed.Diff != "" {
			diff.Objects = append(diff.Objects, changed)
		}
	}
	slices.SortFunc(diff.Objects, func(a, b ObjectDiff) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, hook := range hooks {
		diff.Hooks = append(diff.Hooks, hidden.redact(hook))
	}
	return diff, nil
}

func (d *Differ) connect(app *appv1.App, in *read) (*objects.Client, error) {
	where := placement.Of(app, d.Trust)
	if refusal := where.Refusal(); refusal != "" {
		return nil, errors.New(refusal)
	}
	app = app.DeepCopy()
	app.Status.RolledBack = nil // What is previewed is an upgrade.
	c := &objects.Client{Release: backend.Release{App: app, Key: where.Release, Target: d.Targets.Local(), Waiting: func(string) {}}}
	if where.Local() {
		return c, nil
	}
	kubeconfig, err := in.secret(where.KubeConfig())
	if err == nil {
		c.Target, err = d.Targets.Remote(kubeconfig)
	}
	return c, err
}

// secrets asks the running revision's snapshot which of its values came from Secrets. Nothing says that of a failed one's.
func (in *read) secrets(app *appv1.App, merged *values.Merged, stored backend.Observation) (*secrets, error) {
	if stored.Attempted != nil {
		return secretsOf(in.values, merged, stored.Attempted.Values, nil)
	}
	running := cmp.Or(stored.Running, &backend.Running{})
	if snapshot, err := in.secret(frozen.Key(app, running.Revision)); err == nil {
		if restored, err := frozen.Values(snapshot); err == nil {
			return secretsOf(in.values, merged, running.Values, restored.Redactor)
		}
	}
	return secretsOf(in.values, merged, running.Values, nil)
}

// chart fetches the App's chart, at the version that the controller has chosen if that still fits.
func (d *Differ) chart(ctx context.Context, app *appv1.App, in *read) (*catalog.Chart, error) {
	source := catalog.Source{Catalog: in.Set.Catalog}
	if in.Credentials != nil {
		secret, err := in.secret(in.Credentials.Key.Object())
		if err != nil {
			return nil, err
		}
		source.Secret = secret.Data
	}
	version, err := app.Spec.Version, error(nil)
	if pin := app.Status.Resolution.Chart; pin != nil && app.Status.ObservedGeneration == app.Generation {
		version = pin.Version
	} else if version, err = d.Charts.Resolve(ctx, source, app.Spec.Name, version, app.Status.Version); err != nil {
		return nil, err
	}
	chart, _, err := d.Charts.Get(ctx, source, app.Spec.Name, version)
	if err == nil && !d.Trust.Trusts(app.Namespace) {
		err = chart.CheckSchemas()
	}
	return chart, err
}

// compare returns each object before and after, and the hooks that would run.
func (d *Differ) compare(ctx context.Context, c *objects.Client, in *read, merged *values.Merged, stored backend.Observation) ([]pair, []string, error) {
	chart, err := d.chart(ctx, c.App, in)
	if err != nil {
		return nil, nil, err
	}
	digest, err := patches.Digest(c.App.Spec.Patches)
	if err != nil {
		return nil, nil, err
	}
	desired, err := revision.Of(revision.Content{
		Chart: chart.Name, Version: chart.Version, ReleaseName: c.Key.Name, ReleaseNamespace: c.Key.Namespace, Values: merged.Values, Patches: digest,
	})
	// Nothing would be rendered again, so what is random in the chart stays too.
	if err != nil || stored.Installation == appv1.InstallationComplete && stored.Running.Revision == desired && !new(member.Of(&c.App.Status)).Redeploy {
		return nil, nil, err
	}
	crds, _, err := c.CRDs(ctx, chart, merged.JSON)
	if err != nil {
		return nil, nil, err
	}
	job, next, events := c.Job(chart, merged.JSON), render.Revision{Version: 1}, []releasev1.HookEvent{releasev1.HookPreInstall, releasev1.HookPostInstall}
	job.Patches, job.Floats = c.App.Spec.Patches, cmp.Or(c.App.Status.Backend, c.App.Spec.Backend) == appv1.BackendFlux
	if stored.Running != nil {
		next, events = render.Revision{Version: stored.Running.Number + 1, Upgrade: true}, []releasev1.HookEvent{releasev1.HookPreUpgrade, releasev1.HookPostUpgrade}
	}
	record, after, err := c.Render(ctx, job, next, crds)
	if err != nil {
		return nil, nil, err
	}
	state, err := record.State()
	if err != nil {
		return nil, nil, err
	}
	var hooks []string
	for _, hook := range state.Hooks {
		if slices.Contains(hook.Events, events[0]) || slices.Contains(hook.Events, events[1]) {
			hooks = append(hooks, hook.Kind+" "+hook.Name)
		}
	}
	pairs, err := pairUp(ctx, c, stored, after, crds)
	return pairs, hooks, err
}

// pair is an object before and after. One of the two may be nil.
type pair struct{ before, after *unstructured.Unstructured }

func pairUp(ctx context.Context, c *objects.Client, stored backend.Observation, after, crds []*unstructured.Unstructured) (pairs []pair, _ error) {
	if stored.Installation == appv1.InstallationAbsent {
		stored.Manifest = ""
	}
	parsed, err := render.Parse(ctx, stored.Manifest)
	if err != nil {
		return nil, fmt.Errorf("read the manifest of release %s: %w", c.Key, err)
	}
	before := c.SetOf(parsed)
	for id, u := range c.SetOf(after) {
		pairs = append(pairs, pair{before[id], u})
		delete(before, id)
	}
	shipped := c.SetOf(crds)
	for id, u := range before {
		if !objects.IsKept(u) && shipped[id] == nil {
			pairs = append(pairs, pair{before: u})
		}
	}
	// No manifest holds what crds/ has installed.
	chosen, _, err := c.ChooseCRDs(ctx, crds, stored.Running != nil)
	for _, f := range chosen {
		live, wanted := f.Specs()
		pairs = append(pairs, pair{live, wanted})
	}
	return pairs, err
}

func (p pair) diff(hidden *secrets) ObjectDiff {
	u, before, after := cmp.Or(p.after, p.before), withoutMarks(p.before), withoutMarks(p.after)
	d := ObjectDiff{ObjectReference: appv1.ObjectReference{Kind: u.GetKind(), Namespace: hidden.redact(u.GetNamespace()), Name: hidden.redact(u.GetName())}}
	side := func(object, other map[string]any, name string) (label, text string) {
		if object == nil {
			return "/dev/null", ""
		}
		encoded, _ := yaml.Marshal(hidden.object(object, other, name)) // It was read from YAML.
		return path.Join(name, d.Kind, d.Namespace, d.Name), string(encoded)
	}
	from, old := side(before, after, "before")
	to, next := side(after, before, "after")
	d.Diff = udiff.Unified(from, to, old, next)
	return d
}

// withoutMarks returns the fields of an object, which may be nil, without what Flux adds as it renders.
func withoutMarks(u *unstructured.Unstructured) map[string]any {
	if u == nil {
		return nil
	}
	u = render.WithOwnMetadata(u)
	metadata, _ := u.Object["metadata"].(map[string]any)
	for _, field := range []string{"labels", "annotations"} {
		marks, _ := metadata[field].(map[string]any)
		maps.DeleteFunc(marks, func(key string, _ any) bool {
			return key == patches.Annotation || key == helmv2.GroupVersion.Group+"/name" || key == helmv2.GroupVersion.Group+"/namespace"
		})
		if len(marks) == 0 {
			delete(metadata, field)
		}
	}
	return u.Object
}
