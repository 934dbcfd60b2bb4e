package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/view"
)

// versionGroups is how many lines one App's clusters take in a summary.
const versionGroups = 6

// Versions lays out a summary whose length does not grow with the number of clusters.
func (s Screen) Versions(v view.Versions) []string {
	if len(v.Apps) == 0 && v.Namespace != "" {
		return []string{console.Line("No Apps in the namespace " + v.Namespace + ". Try -A.")}
	}
	if len(v.Apps) == 0 {
		return []string{"No Apps."}
	}
	t, outliers := notedTable{screen: s}, false
	t.add(headers("APP", "RUNNING", "PENDING", "CLUSTERS", "STATE"), "")
	for _, a := range v.Apps {
		name := appTitle(a)
		shown, left := foldVersions(a.Groups)
		for _, g := range shown {
			clusters := clusterName(v, g.Clusters[0])
			note := s.waitText(g.Wait, g.Until)
			// An error is one cluster's own, so it is given under that App's name.
			if note == "" && (g.Tone == view.ToneTrouble || g.Tone == view.ToneHeld) {
				note = g.Apps[0].Name + ": " + g.Apps[0].Message
			}
			if len(g.Clusters) > 1 {
				clusters += fmt.Sprintf(" +%d", len(g.Clusters)-1)
			}
			t.add(line{cell(console.Bold, name), runningCell(g), pendingCell(g), cell(console.Plain, clusters), marked(g.Tone, g.State)}, note)
			name, outliers = "", outliers || g.Outlier
		}
		if left > 0 {
			t.follow(s.clip(line{gap(4), {console.Faint, "and " + console.Count(left, "more cluster")}}))
		}
		t.follow(s.promotionLines(a.Promotions, 4)...)
	}
	title := line{{console.Bold, console.Count(len(v.Apps), "App") + " on " + console.Count(len(v.Clusters), "cluster")}}
	lines := append([]string{s.clip(title), ""}, t.lines()...)
	if outliers {
		lines = append(append(lines, ""), s.wrap("", console.Faint, "* is not the version that most clusters run. Name an App to list each of its clusters.")...)
	}
	return append(lines, s.limit(v.Limit)...)
}

// VersionsInDetail gives every cluster a line. It needs Versions that were asked for by name.
func (s Screen) VersionsInDetail(v view.Versions) (lines []string) {
	for _, a := range v.Apps {
		t := notedTable{screen: s}
		t.add(headers("CLUSTER", "APP", "RUNNING", "PENDING", "STATE"), "")
		for _, g := range a.Groups {
			for i, app := range g.Apps {
				note := app.Message
				if g.Tone == view.ToneDone {
					note = ""
				} else if g.Wait != "" && app.Health == "" {
					note = s.waitText(g.Wait, g.Until)
				}
				cluster := cell(console.Plain, clusterName(v, g.Clusters[i]))
				t.add(line{cluster, cell(console.Plain, app.Name), runningCell(g), pendingCell(g), marked(g.Tone, g.State)}, note)
			}
		}
		title := line{cell(console.Bold, appTitle(a))}
		if len(t.rows) > 2 && a.Usual != "" {
			title = append(title, gap(2), cell(console.Plain, "most clusters run "+a.Usual))
		}
		lines = slices.Concat(lines, []string{"", s.clip(title)}, s.promotionLines(a.Promotions, 2), []string{""}, t.lines())
	}
	return append(lines[1:], s.limit(v.Limit)...)
}

// foldVersions keeps the first groups and the largest, and counts the clusters of the rest.
func foldVersions(groups []view.VersionGroup) (shown []view.VersionGroup, left int) {
	if len(groups) <= versionGroups {
		return groups, 0
	}
	first, rest := groups[:versionGroups-2], groups[versionGroups-2:]
	largest := slices.MaxFunc(rest, func(a, b view.VersionGroup) int { return len(a.Clusters) - len(b.Clusters) })
	for _, g := range rest {
		left += len(g.Clusters)
	}
	return append(slices.Clone(first), largest), left - len(largest.Clusters)
}

func appTitle(a view.AppVersions) string {
	if a.Chart == a.Release {
		return a.Release
	}
	return a.Release + " (" + a.Chart + ")"
}

func clusterName(v view.Versions, key string) string { return strings.TrimPrefix(key, v.Namespace+"/") }

func runningCell(g view.VersionGroup) span {
	if g.Outlier {
		return cell(console.Yellow, g.Running+" *")
	}
	return cell(console.Plain, cmp.Or(g.Running, "-"))
}

func pendingCell(g view.VersionGroup) span {
	if g.NewValues {
		return cell(console.Plain, g.Pending+" and values")
	}
	return cell(console.Plain, map[view.VersionChange]string{
		view.VersionSettled: "-", view.VersionInstall: g.Pending, view.VersionUpgrade: g.Pending, view.VersionValues: "values only",
		view.VersionSame: "same version", view.VersionUnresolved: g.Pending + "?", view.VersionUninstall: "uninstall",
	}[g.Change])
}

func (s Screen) waitText(text string, until time.Time) string {
	if until.After(s.Now) {
		return text + ", " + s.countdown(until) + " left"
	}
	return text
}

func (s Screen) promotionLines(promotions []view.Promotion, indent int) (lines []string) {
	for _, p := range promotions {
		lines = append(lines, s.clip(line{gap(indent), cell(console.Faint, p.Version+" through the stages of "+p.Policy+":")}))
		var rows []line
		for _, stage := range p.Stages {
			rows = append(rows, line{
				{text: fmt.Sprint(stage.Number)}, cell(console.Plain, cmp.Or(strings.Join(stage.Match, ","), "the rest")),
				{text: fmt.Sprintf("%d/%d", stage.Upgraded, stage.Apps)}, marked(stage.Tone, s.waitText(string(stage.State), stage.Until)),
			})
		}
		for _, row := range table(rows) {
			lines = append(lines, s.clip(append(line{gap(indent + 2)}, row...)))
		}
	}
	return lines
}

// notedTable is a table whose rows each have a note: at the row's end if it fits there, and otherwise below.
type notedTable struct {
	screen Screen
	rows   []line
	notes  []string
	below  [][]string
}

func (t *notedTable) add(row line, note string) {
	t.rows, t.notes, t.below = append(t.rows, append(row, span{})), append(t.notes, note), append(t.below, nil)
}

// follow puts lines that are no rows after the last row.
func (t *notedTable) follow(lines ...string) {
	t.below[len(t.rows)-1] = append(t.below[len(t.rows)-1], lines...)
}

func (t *notedTable) lines() (lines []string) {
	for i, row := range table(t.rows) {
		note := cell(console.Plain, t.notes[i])
		width := note.width()
		for _, part := range row {
			width += part.width()
		}
		switch {
		case t.screen.Columns == 0 || width <= t.screen.Columns || note.text == "":
			lines = append(lines, t.screen.clip(append(row, note)))
		case t.notes[i] == t.notes[i-1]:
			lines = append(lines, t.screen.clip(append(row, span{console.Faint, "as above"})))
		default:
			lines = append(append(lines, t.screen.clip(row)), t.screen.excerpt("    ", t.notes[i])...)
		}
		lines = append(lines, t.below[i]...)
	}
	return lines
}
