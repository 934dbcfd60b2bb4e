package delivery

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/text"
)

// diagnosisDelay is how long an operation waits before its Pods are read. One that ends sooner costs no read.
const diagnosisDelay = 7 * time.Second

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
	return (s.InFlight() || s.Delivery.Unhealthy != "") && member.WhyUnread(s) == ""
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
	// Until the retry has got past the Job that failed, that says most. Its Pod may be deleted by now, or running again.
	if s.task == TaskOf(f.App) && status.Delivery.Failure != "" && !d.IsFault() && (d.Reason == "" || d.Workload == s.failedJob.Workload) {
		*d = cmp.Or(s.failedJob, *d)
	}
}

// noteFailedJob keeps what the Pod said of the Job or hook that an attempt has failed on.
func (s *State) noteFailedJob(f *Facts, o *Outcome) {
	switch {
	case o.FailedHook.IsFault():
		s.failedJob = o.FailedHook
	// A Job that restarts its containers deletes their Pod when it gives up.
	case f.Diagnosis.IsFault() && f.Diagnosis.Workload.Kind == "Job":
		s.failedJob = f.Diagnosis
	case text.ForStatus(o.Failure) != f.App.Status.Delivery.Failure:
		s.failedJob = appv1.Diagnosis{}
	}
}

// diagnosisEvent tells of a new kind of fault.
func diagnosisEvent(before, after *appv1.AppStatus) []Event {
	if d := after.Delivery.Diagnosis; d.IsFault() && d.Reason != before.Delivery.Diagnosis.Reason {
		return []Event{{corev1.EventTypeWarning, string(d.Reason), d.Message}}
	}
	return nil
}
