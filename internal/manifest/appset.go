package manifest

import (
	"fmt"
	"regexp"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
)

// AppSet is an AppSet and its source.
type AppSet struct {
	*priorityv1.AppSet
	Source
}

// Entry returns a source for the Apps that an entry makes.
func (s AppSet) Entry(index int) Source {
	entry := s.root.get("spec", "apps", strconv.Itoa(index))
	if entry == nil {
		return Source{}
	}
	source, metadata := s.Source, *entry
	metadata.key = "metadata"
	source.root = &node{kind: objectKind, line: entry.line, children: append([]*node{&metadata}, entry.children...)}
	return source
}

func (r *reader) appSet(c *checker, source Source, content map[string]any) {
	// The API server takes any spec, and the controller would find the fault once for each cluster.
	spec := schemas()[appKind].Properties["spec"]
	for _, list := range []string{"apps", "overrides"} {
		c.patch = list == "overrides"
		for i, entry := range source.root.get("spec", list).entries() {
			c.warnOfNearPlaceholders(entry.get("spec", "values"))
			if n := entry.get("spec"); n != nil && !n.hasFault() {
				c.check(n, spec, fmt.Sprintf("spec.%s[%d].spec", list, i))
			}
		}
	}
	if set := (&priorityv1.AppSet{}); c.decode(source, content, set, "") {
		r.AppSets = define(r, r.AppSets, AppSet{set, source}, identityOf(appSetKind, set), source)
	}
}

var nearPlaceholder = regexp.MustCompile(`(?i)\$\{\s*cluster\.[^}]*\}`)

// warnOfNearPlaceholders looks into values, where any other text is the chart's business. It may be given nil.
func (c *checker) warnOfNearPlaceholders(n *node) {
	if n == nil {
		return
	}
	if found := nearPlaceholder.FindString(appset.Placeholder.ReplaceAllString(n.text, "")); found != "" {
		c.problems.Warnf(Position{c.file, n.line}, "%s: %s stays as it is; only ${cluster.name}, ${cluster.namespace} and ${cluster.labels.KEY} are replaced", c.subject, excerpt(found))
	}
	for _, child := range n.children {
		c.warnOfNearPlaceholders(child)
	}
}

func (r *reader) cluster(source Source) {
	cluster := &metav1.PartialObjectMetadata{}
	source.name(cluster, r.namespace)
	cluster.Labels = source.root.get("metadata", "labels").texts()
	r.Clusters = append(r.Clusters, cluster)
}
