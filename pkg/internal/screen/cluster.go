package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/internal/console"
	"strata.dev/strata/pkg/internal/view"
)

const (
	barWidth = 12
	// appsPerLayer is how many of a layer's Apps get a line of their own.
	appsPerLayer = 6
)

// Cluster lays out a cluster's layers, the Apps that are worth a look, and what needs doing.
func (s Screen) Cluster(c view.Cluster) []string {
	lines := []string{s.clip(s.headline(c)), ""}
	rows := make([]line, len(c.Layers))
	for i, l := range c.Layers {
		rows[i] = line{
			marked(l.Tone, l.Name), s.bar(l), {text: fmt.Sprintf("%d/%d", l.Deployed, l.Apps)},
			cell(styles[l.Tone], string(l.State)), cell(console.Plain, s.remark(l)),
		}
	}
	for i, row := range table(rows) {
		lines = append(lines, s.clip(row))
		for _, detail := range s.details(c, c.Layers[i]) {
			lines = append(lines, s.clip(append(line{gap(4)}, detail...)))
		}
	}
	if c.NeedsHelp() {
		lines = append(lines, "", s.clip(append(line{{text: "Root cause: "}}, s.heading(*c.Cause)...)))
		lines = slices.Concat(lines, s.wrap("  ", console.Plain, c.Cause.Message), s.fixes(c.Fixes))
	} else if c.Cause == nil && !c.Ready && c.Message != "" {
		lines = slices.Concat(lines, []string{""}, s.wrap("", console.Plain, c.Message))
	}
	return append(lines, s.limit(c.Limit)...)
}

func (s Screen) headline(c view.Cluster) line {
	l := line{cell(console.Bold, c.Namespace+"/"+c.Name), gap(2), marked(stateTones[c.State], state(c))}
	if !c.Since.IsZero() && c.Ready == (c.State == view.Up) {
		word := ", not up for "
		if c.Ready {
			word = " for "
		}
		l = append(l, span{console.Faint, word + s.age(c.Since)})
	}
	return append(l, span{text: fmt.Sprintf("  %d/%d Apps deployed", c.Deployed, c.Apps)})
}

func state(c view.Cluster) string {
	if c.Paused {
		return string(c.State) + " (paused)"
	}
	return string(c.State)
}

func (s Screen) bar(l view.Layer) span {
	if !s.Interactive {
		return span{}
	}
	filled := int(l.Deployed * barWidth / max(l.Apps, 1))
	return span{cmp.Or(styles[l.Tone], console.Faint), strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled)}
}

// remark is a layer's countdown, or what its Apps queue for.
func (s Screen) remark(l view.Layer) string {
	switch {
	case l.State == priorityv1.LayerStabilising && l.StableAt.After(s.Now):
		return "stable in " + s.countdown(l.StableAt)
	case l.State == priorityv1.LayerStabilising:
		return confirming
	case l.Expired:
		return "past maxWait: later layers go ahead"
	case !l.GivesWayAt.IsZero():
		return "gives way in " + s.countdown(l.GivesWayAt)
	}
	return queueOf(l)
}

func queueOf(l view.Layer) string {
	for _, a := range l.Members {
		if a.Tone == view.ToneQueued && (l.State == priorityv1.LayerWaiting || l.State == priorityv1.LayerEmpty) {
			// What follows the colon is shown where it belongs, under the layer that holds this one.
			wait, _, _ := strings.Cut(a.Message, ": ")
			return strings.TrimPrefix(wait, "waiting ")
		}
	}
	return ""
}

// details lists what the layer lacks, and those of its Apps that are neither done nor merely in line.
func (s Screen) details(c view.Cluster, l view.Layer) []line {
	var lines, rows []line
	for _, lack := range l.Lacks[:min(len(l.Lacks), appsPerLayer)] {
		lines = append(lines, line{marked(view.ToneHeld, lack)})
	}
	apps := notable(l)
	for _, a := range apps[:min(len(apps), appsPerLayer)] {
		if c.NeedsHelp() && c.Cause.Name == a.Name && c.Cause.Message == a.Message {
			a.Message = "(the root cause, below)"
		}
		rows = append(rows, line{
			marked(a.Tone, a.Name), cell(styles[a.Tone], string(a.Reason)), {console.Faint, s.age(a.Since)}, cell(console.Plain, a.Message),
		})
	}
	lines = append(lines, table(rows)...)
	if more := max(len(l.Lacks)-appsPerLayer, 0) + max(len(apps)-appsPerLayer, 0); more > 0 {
		lines = append(lines, line{{console.Faint, fmt.Sprintf("  and %d more", more)}})
	}
	return lines
}

func notable(l view.Layer) (apps []view.App) {
	for _, tone := range []view.Tone{view.ToneTrouble, view.ToneHeld, view.ToneActive} {
		for _, a := range l.Members {
			if a.Tone == tone {
				apps = append(apps, a)
			}
		}
	}
	return apps
}

// ClusterFacts states a cluster for a log. No fact changes merely because time passes.
func ClusterFacts(c view.Cluster) (facts []Fact) {
	for _, l := range c.Layers {
		text := fmt.Sprintf("layer %s: %s, %d/%d deployed", l.Name, cmp.Or(string(l.State), "no state yet"), l.Deployed, l.Apps)
		if l.State == priorityv1.LayerStabilising && !l.StableAt.IsZero() {
			text += ", stable at " + l.StableAt.UTC().Format(clockFormat)
		} else if len(l.Lacks) > 0 {
			text += ", lacks " + console.Some(l.Lacks, 3)
		}
		facts = append(facts, Fact{"layer " + l.Name, text})
		for _, a := range notable(l) {
			if a.Tone != view.ToneActive {
				facts = append(facts, Fact{"App " + a.Namespace + "/" + a.Name, fmt.Sprintf("App %s: %s: %s", a.Name, a.Reason, a.Message)})
			}
		}
	}
	text := fmt.Sprintf("cluster %s/%s: %s", c.Namespace, c.Name, state(c))
	if c.Cause != nil && c.Cause.Kind == view.KindDeadlock {
		text += ": " + c.Gist()
	}
	return append(facts, Fact{"cluster", text})
}
