package pods

import (
	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/text"
)

// Presentable returns the diagnosis as a status may hold it: redacted, on one line, and bounded.
func Presentable(d appv1.Diagnosis, redact func(string) string) appv1.Diagnosis {
	const maxReason, maxMessage = 128, 800
	d.Reason = appv1.DiagnosisReason(text.Shorten(console.Line(string(d.Reason)), maxReason))
	d.Message = text.Shorten(console.Line(redact(d.Message)), maxMessage)
	d.Object.Name, d.Workload.Name, d.Container = redact(d.Object.Name), redact(d.Workload.Name), redact(d.Container)
	return d
}
