package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/view"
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
			marked(l.Tone, l.Name), s.bar(l), {text: progress(l.Deployed, l.Apps, l.Deleting)},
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
		title := "Root cause: "
		if c.State == view.Up && c.Cause.Tone == view.ToneHeld {
			title = "Held back: "
		}
		lines = append(lines, "", s.clip(append(line{{text: title}}, s.heading(*c.Cause)...)))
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
	return append(l, span{text: "  " + tally(c.Deployed, c.Apps, c.Deleting)})
}

// Up announces a cluster that is up, and the changes that it is up without.
func (s Screen) Up(c view.Cluster, after time.Duration) []string {
	text := fmt.Sprintf("%s is up after %s.", c.Name, after.Round(100*time.Millisecond))
	var held []string
	for _, a := range c.Held() {
		held = append(held, a.Name)
	}
	if len(held) > 0 {
		text += " Changes that are paused, or await approval, a stage or a window, are not deployed: " + console.Some(held, 5) + "."
	}
	return s.wrap("", console.Plain, text)
}

// progress is the short form of tally.
func progress(deployed, apps, deleting int32) string {
	if apps == 0 && deleting > 0 {
		return fmt.Sprintf("%d left", deleting)
	}
	return fmt.Sprintf("%d/%d", deployed, apps)
}

func tally(deployed, apps, deleting int32) string {
	switch {
	case deleting == 0:
		return fmt.Sprintf("%d/%d Apps deployed", deployed, apps)
	case apps == 0:
		return console.Count(int(deleting), "App") + " left to remove"
	}
	return fmt.Sprintf("%d/%d Apps deployed, %d left to remove", deployed, apps, deleting)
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
		if a.Tone == view.ToneQueued && (l.State == priorityv1.LayerWaiting || l.State == view.LayerDeleting) {
			return a.Queue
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
		if c.NeedsHelp() && c.Cause.Kind == view.KindApp && c.Cause.Namespace == a.Namespace && c.Cause.Name == a.Name {
			a.Message = "(see below)"
		}
		rows = append(rows, line{
			marked(a.Tone, a.Name), cell(styles[a.Tone], a.State), {console.Faint, s.age(a.Since)}, cell(console.Plain, cmp.Or(a.Progress, a.Message)),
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
		switch {
		case l.State == view.LayerDeleting:
			text = fmt.Sprintf("layer %s: %s, %d left", l.Name, l.State, l.Deleting)
		case l.State == priorityv1.LayerStabilising && !l.StableAt.IsZero():
			text += ", stable at " + l.StableAt.UTC().Format(clockFormat)
		case len(l.Lacks) > 0:
			text += ", lacks " + console.Some(l.Lacks, 3)
		}
		facts = append(facts, Fact{"layer " + l.Name, text})
		for _, a := range notable(l) {
			if a.Tone != view.ToneActive {
				facts = append(facts, Fact{"App " + a.Namespace + "/" + a.Name, fmt.Sprintf("App %s: %s: %s", a.Name, a.State, a.Message)})
			}
		}
	}
	text := fmt.Sprintf("cluster %s/%s: %s", c.Namespace, c.Name, state(c))
	if c.Cause != nil && c.Cause.Kind == view.KindDeadlock {
		text += ": " + c.Gist()
	}
	return append(facts, Fact{"cluster", text})
}
