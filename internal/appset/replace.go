package appset

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	strictjson "sigs.k8s.io/json"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// Placeholder matches what is replaced in an entry's strings.
var Placeholder = regexp.MustCompile(`\$\$\{|\$\{cluster\.(name|namespace|labels\.[^}]+)\}`)

const labelPlaceholder = "${cluster.labels."

// reference matches the paths of the fields that refer to a ConfigMap or a Secret.
var reference = regexp.MustCompile(`^spec\.((kubeConfig|config|userConfig)\.\w+|extraConfigs)$`)

// replacer puts one cluster into strings, and keeps the first problem. It works on parsed values, so that what it puts
// in can only be text.
type replacer struct {
	Cluster
	problem Problem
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
			return found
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
		if reference.MatchString(path) {
			r.confine(path, v["namespace"], v["name"])
		}
		return replaceIn(r, v, func(key string, child any) any { return r.value(child, path+"."+key) })
	case []any:
		for i := range v {
			v[i] = r.value(v[i], path)
		}
	case string:
		return r.text(v)
	}
	return value
}

// confine keeps whoever may label a cluster from choosing anything in another namespace of the cluster that holds the Apps.
func (r *replacer) confine(path string, namespaceField, nameField any) {
	namespace, _ := namespaceField.(string)
	name, _ := nameField.(string)
	if chosen := r.text(namespace); strings.Contains(namespace+name, labelPlaceholder) && chosen != "" && chosen != r.Key.Namespace {
		r.problem = cmp.Or(r.problem, invalid("a label leads %s into the namespace %s, and may name no namespace but the cluster's", path, chosen))
	}
}

// decode fills in as much of the spec as it can.
func (r *replacer) decode(spec any, into *appv1.AppSpec) Problem {
	fields, _ := spec.(map[string]any)
	r.confine("spec.catalogNamespace", fields["catalogNamespace"], nil)
	if kubeConfig, _ := fields["kubeConfig"].(map[string]any); kubeConfig["inCluster"] == true {
		r.confine("spec.namespace", fields["namespace"], nil)
	}
	raw, err := json.Marshal(r.value(spec, "spec"))
	if err == nil {
		var unknown []error
		if unknown, err = strictjson.UnmarshalStrict(raw, into); len(unknown) > 0 {
			err = unknown[0]
		}
	}
	if err != nil {
		return invalid("spec: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return Problem{}
}
