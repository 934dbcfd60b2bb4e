package policy

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/glob"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/placement"
)

// Subject is an App as policies see it.
type Subject struct {
	App *appv1.App
	// Release is the name of the App's release.
	Release string
}

type term struct {
	priorityv1.Term
	selector labels.Selector
}

func compileTerms(field string, sources []priorityv1.Term) ([]term, error) {
	terms := make([]term, len(sources))
	for i, source := range sources {
		terms[i].Term = source
		if source.Selector == nil {
			continue
		}
		var err error
		if terms[i].selector, err = metav1.LabelSelectorAsSelector(source.Selector); err != nil {
			return nil, fmt.Errorf("%s[%d].selector: %w", field, i, err)
		}
	}
	return terms, nil
}

func anyMatches(terms []term, subject Subject) bool {
	for i := range terms {
		if terms[i].matches(subject) {
			return true
		}
	}
	return false
}

func (t *term) matches(subject Subject) bool {
	app := subject.App
	return (t.Kind == "" || member.Kind(t.Kind) == member.KindOf(app.Name)) &&
		(t.Catalog == "" || glob.Match(t.Catalog, app.Spec.Catalog)) &&
		(t.Namespace == "" || glob.Match(t.Namespace, app.Namespace)) &&
		(t.Name == "" || glob.Match(t.Name, member.ObjectName(app.Name)) || glob.Match(t.Name, subject.Release) || glob.Match(t.Name, app.Spec.Name)) &&
		(t.Bundle == nil || *t.Bundle == placement.IsBundle(app)) &&
		(t.selector == nil || t.selector.Matches(labels.Set(app.Labels)))
}
