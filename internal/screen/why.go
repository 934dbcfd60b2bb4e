package screen

import (
	"slices"
	"strings"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/view"
)

// Why lays out the chain from an App to its root cause.
func (s Screen) Why(e view.Explanation) []string {
	lines := []string{s.clip(line{cell(console.Faint, "cluster "+e.ClusterNamespace+"/"+e.Cluster+", layer "+e.Layer)})}
	lines = append(append(lines, s.change(e.Release)...), "")
	for i, step := range e.Chain {
		last := i == len(e.Chain)-1
		branch, indent := "", "  "
		if i > 0 {
			branch, indent = strings.Repeat("   ", i-1)+"└─ ", strings.Repeat("   ", i)+"  "
		}
		if !last {
			indent = indent[:len(indent)-2] + "│ "
		}
		if step.Namespace != "" && step.Namespace != e.Chain[0].Namespace {
			step.Name = step.Namespace + "/" + step.Name
		}
		lines = append(lines, s.clip(append(line{{text: branch}}, s.heading(step)...)))
		// The message of an App that waits names what the next steps show in full. Its own error does not.
		if step.Message != "" && (last || step.Error != "" || step.Kind != view.KindApp) {
			lines = append(lines, s.wrap(indent, console.Plain, step.Message)...)
		}
		if step.Progress != "" {
			lines = append(lines, s.wrap(indent, console.Plain, step.Progress)...)
		}
		if len(step.Others) > 0 {
			lines = append(lines, s.wrap(indent, console.Faint, "also waits for "+console.Some(step.Others, 4))...)
		}
	}
	for _, warning := range append([]string{e.Warning}, e.Warnings...) {
		if warning != "" {
			lines = append(append(lines, ""), s.wrap("", console.Yellow, "Warning: "+warning)...)
		}
	}
	if tone := e.Chain[len(e.Chain)-1].Tone; tone == view.ToneActive || tone == view.ToneQueued {
		lines = append(lines, "", "Nothing has failed so far.")
	}
	return slices.Concat(lines, s.fixes(e.Fixes), s.limit(e.Limit))
}

// change says what a running release is about to become.
func (s Screen) change(r view.Release) []string {
	if r.Running.Version == "" || r.Pending.Version == "" {
		return nil
	}
	text := "runs version " + r.Running.Version + ", and asks for " + r.Pending.Version
	if r.NewValues && r.Pending.Version == r.Running.Version {
		text = "runs version " + r.Running.Version + ", and asks for new values"
	} else if r.NewValues {
		text += " with new values"
	}
	return s.wrap("", console.Faint, text)
}

// confirming stands in for a countdown that has run out: the controller has yet to say so.
const confirming = "awaiting confirmation"

// heading is a step's subject, state and clocks.
func (s Screen) heading(step view.Step) line {
	l := line{{styles[step.Tone], marks[step.Tone] + " "}, cell(console.Bold, step.Subject())}
	if step.State != "" {
		l = append(l, gap(2), cell(styles[step.Tone], step.State))
	}
	if !step.Since.IsZero() {
		l = append(l, span{console.Faint, " for " + s.age(step.Since)})
	}
	if until := s.until(step); until != "" {
		l = append(l, span{text: ", " + until})
	}
	return l
}

func (s Screen) until(step view.Step) string {
	switch {
	case step.Until.IsZero():
		return ""
	case !step.Until.After(s.Now):
		return confirming
	case step.Kind == view.KindLayer && step.State != string(priorityv1.LayerStabilising):
		return "gives way in " + s.countdown(step.Until)
	}
	return s.countdown(step.Until) + " left"
}

// fixes never cuts or wraps a command: it must survive being copied.
func (s Screen) fixes(fixes []view.Fix) (lines []string) {
	for _, fix := range fixes {
		lines = append(lines, "")
		lines = append(lines, s.wrap("", console.Plain, strings.ToUpper(fix.Effect[:1])+fix.Effect[1:]+":")...)
		lines = append(lines, "  "+s.Paint(console.Bold, console.Text(fix.Command)))
	}
	return lines
}
