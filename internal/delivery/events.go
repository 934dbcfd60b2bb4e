package delivery

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/text"
)

// Event is an event about an App.
type Event struct{ Type, Reason, Message string }

// Events returns those for a status that Status returned, once it is stored.
func (s State) Events(before, after *appv1.AppStatus) (events []Event) {
	switch o := s.outcome; {
	case o == nil:
	case o.Task.Action == Adopt && o.Result == Succeeded:
		events = append(events, Event{corev1.EventTypeNormal, "Adopted",
			fmt.Sprintf("took over the existing release at version %s, without a new Helm revision", after.Version)})
	// The Ready condition does not show these as trouble.
	case !o.Task.Action.Delivers() && o.Result == Failed && s.attempts.failures == 1:
		events = append(events, Event{corev1.EventTypeWarning, string(appv1.ReasonFailed),
			fmt.Sprintf("cannot %s the release: %s", o.Task.Action, text.ForStatus(o.Failure))})
	}
	for _, w := range slices.Concat(after.Resolution.Warnings, after.Delivery.Warnings) {
		if !slices.Contains(before.Resolution.Warnings, w) && !slices.Contains(before.Delivery.Warnings, w) {
			events = append(events, Event{corev1.EventTypeWarning, string(w.Reason), w.Message})
		}
	}
	events = slices.Concat(events, healthEvent(before, after), diagnosisEvent(before, after), s.driftEvent(before, after))
	switch is := after.Ready(); {
	case is.Reason == before.Ready().Reason && !newTrouble(before, after):
	// Should a new App settle for long, the scheduler tells of it.
	case is.Reason == string(appv1.ReasonSettling) && before.Layer == "":
	case appv1.Reason(is.Reason).IsTrouble():
		events = append(events, Event{corev1.EventTypeWarning, is.Reason, is.Message})
	default:
		events = append(events, Event{corev1.EventTypeNormal, is.Reason, is.Message})
	}
	return events
}

// newTrouble reports whether an App that is in trouble has another error than before.
func newTrouble(before, after *appv1.AppStatus) bool {
	differ := func(a, b *appv1.Problem) bool { return a != b && (a == nil || b == nil || *a != *b) }
	return appv1.Reason(after.Ready().Reason).IsTrouble() && (before.Delivery.Failure != after.Delivery.Failure ||
		differ(before.Resolution.Problem, after.Resolution.Problem) || differ(before.Delivery.Obstacle, after.Delivery.Obstacle))
}

// RemovalEvent tells what became of a deleted App's release. Where it had none, there is no event.
func RemovalEvent(app *appv1.App, how *Outcome) []Event {
	release := "the release " + app.Spec.Namespace + "/" + app.Status.ReleaseName
	event := Event{corev1.EventTypeNormal, "LeftInPlace", release + " is left to another App that claims it"}
	switch {
	case how.Task.Action == Uninstall && how.Result == Succeeded:
		event.Reason, event.Message = "Uninstalled", release+" is uninstalled"
		var kept []string
		for _, w := range app.Status.Delivery.Warnings {
			if w.Reason == appv1.WarningObjectKept {
				kept = append(kept, w.Object.Kind+" "+w.Object.Name)
			}
		}
		if len(kept) > 0 {
			event.Type, event.Message = corev1.EventTypeWarning, text.ForStatus(event.Message+", but for "+strings.Join(kept, ", "))
		}
	case !MayHaveRelease(&app.Status), how.Release.Installation == appv1.InstallationAbsent:
		return nil
	case how.Task.Cause != "":
		event.Type, event.Message = corev1.EventTypeWarning, release+" is left in place: "+how.Task.Cause
	case app.Spec.DeletionPolicy == appv1.DeletionOrphan:
		event.Message = release + " is left in place, as deletionPolicy asks"
	case how.Result == Declined:
		event.Message = release + " is left in place: this App neither installed nor adopted it"
	}
	return []Event{event}
}
