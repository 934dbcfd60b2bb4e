package appset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// Entry is an App that an AppSet asks for on one cluster.
type Entry struct {
	// Set is the AppSet's name, and Index the entry's place in it.
	Set   string
	Index int
	App   *appv1.App
	// Problem says why the App cannot be written. App is then only good for telling its layer, and not even for that
	// if it is Incomplete.
	Problem    Problem
	Incomplete bool
}

// Problem is what a status says of one App. The zero Problem is none.
type Problem struct {
	Reason  priorityv1.AppSetReason
	Message string
}

func invalid(format string, args ...any) Problem {
	return Problem{priorityv1.AppSetInvalid, fmt.Sprintf(format, args...)}
}

// Entries returns the Apps that the AppSets ask for on the cluster.
func (sets Sets) Entries(c Cluster) (entries []Entry) {
	for _, s := range sets {
		if s.Selects(c) {
			for i := range s.Spec.Apps {
				entries = append(entries, s.render(i, c))
			}
		}
	}
	return entries
}

func (s *Set) render(index int, c Cluster) Entry {
	source, r := &s.Spec.Apps[index], &replacer{Cluster: c}
	app := &appv1.App{ObjectMeta: metav1.ObjectMeta{
		Namespace: c.Key.Namespace, Name: c.Key.Name + "-" + source.Name,
		Labels: r.texts(source.Labels), Annotations: r.texts(source.Annotations),
	}}
	app.Labels[appv1.ClusterLabel], app.Labels[priorityv1.AppSetLabel] = c.Key.Name, s.Name
	spec, unpatched := s.patched(source, c)
	undecoded := r.decode(spec, &app.Spec)
	// With the API server's defaults, a spec that has been written compares equal.
	for i := range app.Spec.ExtraConfigs {
		extra := &app.Spec.ExtraConfigs[i]
		extra.Kind, extra.Priority = cmp.Or(extra.Kind, appv1.ExtraConfigMap), cmp.Or(extra.Priority, appv1.DefaultExtraConfigPriority)
	}
	recordIn(app, c)

	problem := cmp.Or(unpatched, r.problem, undecoded, check(app))
	if c.Unread != "" {
		problem = Problem{priorityv1.AppSetFailed, "the cluster's labels are not known: " + c.Unread}
	}
	matched := slices.AppendSeq([]string{app.Spec.Catalog, app.Spec.Name, app.Spec.ReleaseName, app.Spec.Namespace}, maps.Values(app.Labels))
	incomplete := app.Spec.Catalog == "" || app.Spec.Name == "" || slices.ContainsFunc(matched, Placeholder.MatchString)
	return Entry{Set: s.Name, Index: index, App: app, Problem: problem, Incomplete: incomplete}
}

// patched returns the entry's spec with the cluster's overrides.
func (s *Set) patched(source *priorityv1.AppSetEntry, c Cluster) (spec any, problem Problem) {
	if err := json.Unmarshal(source.Spec.Raw, &spec); err != nil {
		return nil, invalid("spec: %v", err)
	} else if s.selector == nil {
		return spec, invalid("spec.clusterSelector cannot be read")
	}
	for i, override := range s.Spec.Overrides {
		var patch any
		switch selector := s.overrides[i]; {
		case selector != nil && !selector.Matches(c.Labels), override.App != source.Name && s.hasEntry(override.App):
		case selector == nil:
			return spec, invalid("spec.overrides[%d].clusterSelector cannot be read", i)
		// It may be meant for any entry, and be all that keeps this cluster from an upgrade.
		case override.App != source.Name:
			return spec, invalid("spec.overrides[%d] is for %q, which is not among spec.apps", i, override.App)
		case json.Unmarshal(override.Spec.Raw, &patch) == nil:
			spec = mergePatch(spec, patch)
		default:
			return spec, invalid("spec.overrides[%d] has no spec", i)
		}
	}
	return spec, Problem{}
}

// mergePatch follows RFC 7386. evanphx/json-patch also drops the nulls inside a list, which values may need.
func mergePatch(target, patch any) any {
	fields, ok := patch.(map[string]any)
	if !ok {
		return patch
	}
	merged, ok := target.(map[string]any)
	if !ok {
		merged = map[string]any{}
	}
	for key, value := range fields {
		if merged[key] = mergePatch(merged[key], value); value == nil {
			delete(merged, key)
		}
	}
	return merged
}

func check(app *appv1.App) Problem {
	for _, required := range [][2]string{{"catalog", app.Spec.Catalog}, {"name", app.Spec.Name}, {"namespace", app.Spec.Namespace}, {"version", app.Spec.Version}} {
		if required[1] == "" {
			return invalid("spec.%s is missing", required[0])
		}
	}
	if errs := validation.ValidateObjectMeta(&app.ObjectMeta, true, validation.NameIsDNSSubdomain, field.NewPath("metadata")); len(errs) > 0 {
		// They come in a map's order, and a message that changed by chance would be written again.
		return invalid("%v", slices.MinFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) }))
	}
	return Problem{}
}
