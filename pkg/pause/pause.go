// Package pause reads the annotations that pause or cordon an App.
package pause

import (
	"fmt"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
)

// Pause is what an App's own annotations ask for. The zero Pause pauses nothing.
type Pause struct {
	// Annotation is the one to remove to end the pause.
	Annotation string
	// Detail adds what the annotations say of the cause or the end.
	Detail string
	// Until is when the pause ends by itself, if it does.
	Until time.Time
	// State is the app platform's release status for a cordon. It is empty for a plain pause.
	State appv1.ReleaseState
}

// Of returns the longest pause that the annotations ask for.
func Of(annotations map[string]string) Pause {
	for _, key := range [...]string{
		appv1.PausedAnnotation, appv1.AppOperatorPausedAnnotation, appv1.ChartOperatorPausedAnnotation, member.SuspendedAnnotation,
	} {
		if annotations[key] == "true" {
			return Pause{Annotation: key}
		}
	}
	// chart-operator never looks at the date, only at whether both annotations exist.
	_, dated := annotations[appv1.ChartOperatorCordonUntilAnnotation]
	if reason, ok := annotations[appv1.ChartOperatorCordonReasonAnnotation]; ok && dated {
		return Pause{Annotation: appv1.ChartOperatorCordonUntilAnnotation, Detail: reason, State: appv1.ReleaseChartCordoned}
	}
	text, ok := annotations[appv1.AppOperatorCordonUntilAnnotation]
	if !ok {
		return Pause{}
	}
	p := Pause{Annotation: appv1.AppOperatorCordonUntilAnnotation}
	until, err := time.Parse(time.RFC3339, text)
	if err != nil {
		p.State, p.Detail = appv1.ReleaseCordonFailed, fmt.Sprintf("%q is not an RFC 3339 time", text)
		return p
	}
	if until.IsZero() {
		return Pause{}
	}
	p.State, p.Until, p.Detail = appv1.ReleaseCordoned, until, "until "+text
	if reason := annotations[appv1.AppOperatorCordonReasonAnnotation]; reason != "" {
		p.Detail += ": " + reason
	}
	return p
}

// Holds reports whether the pause is in force at the given time.
func (p Pause) Holds(now time.Time) bool {
	return p.Annotation != "" && (p.Until.IsZero() || now.Before(p.Until))
}

func (p Pause) String() string {
	if p.Annotation == member.SuspendedAnnotation {
		return "its spec.suspend"
	}
	if p.Detail == "" {
		return "the annotation " + p.Annotation
	}
	return fmt.Sprintf("the annotation %s (%s)", p.Annotation, p.Detail)
}
