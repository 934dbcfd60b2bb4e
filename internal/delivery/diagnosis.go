package delivery

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/text"
)

const (
	// diagnosisDelay is how long an operation waits before its Pods are read. One that ends sooner costs no read.
	diagnosisDelay = 7 * time.Second
	// rewordInterval is how often a diagnosis changes at most for an error that differs with every try.
	rewordInterval = time.Minute
	maxDiagnosis   = 800
)

// diagnosed is what a diagnosis was started for. Any change of the spec may change what is awaited, and with whose rights.
type diagnosed struct {
	connection
	task       Task
	generation int64
	degraded   bool
}

func (f *Facts) diagnosed() diagnosed {
	return diagnosed{f.connection(), TaskOf(f.App), f.App.Generation, new(member.Of(&f.App.Status)).Degraded()}
}

// awaitsPods reports whether the App has a wait that Pods may explain.
func awaitsPods(app *appv1.App, s *appv1.AppStatus) bool {
	if app.DeletionTimestamp != nil {
		return TaskOf(app).Action == Uninstall
	}
	return s.InFlight() || s.Delivery.Unhealthy != ""
}

// planDiagnosis has Pods read while the App has failed, is unhealthy, or has waited for a while.
func (s *State) planDiagnosis(p *Plan, f *Facts, now time.Time) {
	needed := awaitsPods(f.App, &f.App.Status)
	if p.StopDiagnosis = s.diagnosed != nil && (!needed || *s.diagnosed != f.diagnosed()); p.StopDiagnosis {
		s.diagnosed = nil
	}
	if !needed || s.diagnosed != nil {
		return
	}
	d, wanted := &f.App.Status.Delivery, f.diagnosed()
	// An attempt that has left no record has started no Pod.
	failed := d.Failure != "" && d.Installation == appv1.InstallationIncomplete
	due := failed || d.Diagnosis.Reason != "" || !wanted.task.Action.Delivers() && wanted.task.Action != Uninstall
	if op := f.Operation; !due && s.operating && s.task == wanted.task && op.Waiting != "" && p.Operate.Action == None {
		at := op.WaitingSince.Add(diagnosisDelay)
		if due = !now.Before(at); !due {
			p.wakeAt(at)
		}
	}
	if p.Diagnose = due; due {
		s.diagnosed = new(wanted)
	}
}

// applyDiagnosis leaves the stored diagnosis until the Pods have been read, so that a restart writes nothing.
func (s *State) applyDiagnosis(f *Facts, status *appv1.AppStatus) {
	d := &status.Delivery.Diagnosis
	if !awaitsPods(f.App, status) {
		*d = appv1.Diagnosis{}
		return
	}
	if s.diagnosed != nil && *s.diagnosed == f.diagnosed() {
		*d = f.Diagnosis
	}
	// The hook that has failed may be deleted by now, or running again.
	if s.task == TaskOf(f.App) && status.Delivery.Failure != "" && !d.IsFault() {
		*d = cmp.Or(s.failedHook, *d)
	}
}

// IsNews reports whether a diagnosis should replace the last one, which is of that age.
func IsNews(last, found appv1.Diagnosis, age time.Duration) bool {
	// These quote a registry or the runtime, whose errors hold ports and IDs.
	volatile := found.Reason == appv1.DiagnosisImagePull || found.Reason == appv1.DiagnosisSandbox
	return found != last && (!volatile || found.Reason != last.Reason || found.Object != last.Object || age >= rewordInterval)
}

// Presentable returns the diagnosis as a status may hold it: redacted, on one line, and bounded.
func Presentable(d appv1.Diagnosis, redact func(string) string) appv1.Diagnosis {
	const maxName = 253
	d.Reason = appv1.DiagnosisReason(text.Shorten(console.Line(string(d.Reason)), maxName))
	d.Message = text.Shorten(console.Line(redact(d.Message)), maxDiagnosis)
	d.Object.Name, d.Container = redact(d.Object.Name), redact(d.Container)
	return d
}

// diagnosisEvent tells of a new kind of fault.
func diagnosisEvent(before, after *appv1.AppStatus) []Event {
	if d := after.Delivery.Diagnosis; d.IsFault() && d.Reason != before.Delivery.Diagnosis.Reason {
		return []Event{{corev1.EventTypeWarning, string(d.Reason), d.Message}}
	}
	return nil
}
