package appset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// Entry is an App that an AppSet asks for on one cluster.
type Entry struct {
	// Set is the AppSet's name, and Index the entry's place in it.
	Set   string
	Index int
	App   *appv1.App
	// Problem says why the App cannot be written. App is then only good for telling its layer.
	Problem Problem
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
	recordIn(app)

	problem := cmp.Or(unpatched, r.problem, undecoded, check(app))
	if c.Unread != "" {
		problem = Problem{priorityv1.AppSetFailed, "the cluster's labels are not known: " + c.Unread}
	}
	return Entry{Set: s.Name, Index: index, App: app, Problem: problem}
}

// patched returns the entry's spec with the cluster's overrides.
func (s *Set) patched(source *priorityv1.AppSetEntry, c Cluster) ([]byte, Problem) {
	spec := source.Spec.Raw
	if s.selector == nil {
		return spec, invalid("spec.clusterSelector cannot be read")
	}
	for i, override := range s.Spec.Overrides {
		switch selector := s.overrides[i]; {
		case override.App != source.Name:
		case selector == nil:
			return spec, invalid("spec.overrides[%d].clusterSelector cannot be read", i)
		case selector.Matches(c.Labels):
			next, err := jsonpatch.MergePatch(spec, override.Spec.Raw)
			if err != nil {
				return spec, invalid("spec.overrides[%d]: %v", i, err)
			}
			spec = next
		}
	}
	return spec, Problem{}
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

// Placeholder matches what is replaced in an entry's strings.
var Placeholder = regexp.MustCompile(`\$\$\{|\$\{cluster\.(name|namespace|labels\.[^}]+)\}`)

const labelPlaceholder = "${cluster.labels."

// reference matches the paths of the fields that name a namespace of the cluster that holds the Apps.
var reference = regexp.MustCompile(`^spec\.(catalogNamespace|(kubeConfig|config|userConfig)\.\w+\.namespace|extraConfigs\.namespace)$`)

// replacer puts one cluster into strings, and keeps the first problem. It works on parsed values, so that what it puts
// in can only be text.
type replacer struct {
	Cluster
	problem Problem
	// inCluster is set while the spec's own namespace is one of the cluster that holds the Apps.
	inCluster bool
}

func (r *replacer) text(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return Placeholder.ReplaceAllStringFunc(text, func(found string) string {
		switch found {
		case "$${":
			return "${"
		case "${cluster.name}":
			return r.Key.Name
		case "${cluster.namespace}":
			return r.Key.Namespace
		}
		key := found[len(labelPlaceholder) : len(found)-1]
		if !r.Labels.Has(key) {
			r.problem = cmp.Or(r.problem, Problem{priorityv1.AppSetMissingLabel, "the cluster has no label " + key})
		}
		return r.Labels[key]
	})
}

func (r *replacer) texts(source map[string]string) map[string]string {
	return replaceIn(r, source, func(_, text string) string { return r.text(text) })
}

func replaceIn[V any](r *replacer, source map[string]V, replace func(key string, value V) V) map[string]V {
	replaced := make(map[string]V, len(source))
	for _, written := range slices.Sorted(maps.Keys(source)) {
		key := r.text(written)
		if _, taken := replaced[key]; taken {
			r.problem = cmp.Or(r.problem, invalid("two keys of one map both become %q", key))
		}
		replaced[key] = replace(key, source[written])
	}
	return replaced
}

func (r *replacer) value(value any, path string) any {
	switch v := value.(type) {
	case map[string]any:
		return replaceIn(r, v, func(key string, child any) any { return r.value(child, path+"."+key) })
	case []any:
		for i := range v {
			v[i] = r.value(v[i], path)
		}
	case string:
		text := r.text(v)
		// Whoever may label a cluster must not choose which namespace's Secrets an App reads, or where it installs.
		if strings.Contains(v, labelPlaceholder) && text != r.Key.Namespace && (reference.MatchString(path) || r.inCluster && path == "spec.namespace") {
			r.problem = cmp.Or(r.problem, invalid("a label makes %s %q, and may name no namespace but the cluster's", path, text))
		}
		return text
	}
	return value
}

// decode fills in as much of the spec as it can.
func (r *replacer) decode(raw []byte, into *appv1.AppSpec) Problem {
	var content map[string]any
	err := json.Unmarshal(raw, &content)
	if err == nil {
		kubeConfig, _ := content["kubeConfig"].(map[string]any)
		r.inCluster = kubeConfig["inCluster"] == true
		raw, err = json.Marshal(r.value(content, "spec"))
	}
	if err == nil {
		var unknown []error
		unknown, err = strictjson.UnmarshalStrict(raw, into)
		err = cmp.Or(err, errors.Join(unknown[:min(len(unknown), 1)]...))
	}
	if err != nil {
		return invalid("spec: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return Problem{}
}
