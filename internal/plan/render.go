package plan

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/policy"
)

// WriteTable writes each cluster's layers, and the Apps that move.
func (p *Plan) WriteTable(w io.Writer, terminal console.Terminal) error {
	var b strings.Builder
	for _, cluster := range p.Clusters {
		fmt.Fprintln(&b, terminal.Paint(console.Bold, "Cluster "+console.Line(cluster.Key.String())))
		rows := [][]string{{"PRIORITY", "LAYER", "APP", "VERSION", "POLICY"}}
		for _, layer := range cluster.Layers {
			if len(layer.Apps) == 0 {
				rows = append(rows, []string{priority(layer.Layer), layer.Name, "(none)", "", ""})
			}
			for _, app := range layer.Apps {
				name := app.Key.Name
				if app.Key.Namespace != cluster.Key.Namespace {
					name = app.Key.String()
				}
				rows = append(rows, []string{priority(layer.Layer), layer.Name, name, app.Version, app.Policy})
			}
		}
		writeRows(&b, rows)
		for _, layer := range cluster.Layers {
			if settings := settingsOf(layer, cluster.Key.Name); len(settings) > 0 {
				fmt.Fprintln(&b, " ", terminal.Paint(console.Faint, console.Line(layer.Name+": "+strings.Join(settings, "; "))))
			}
		}
		b.WriteString("\n")
	}
	if p.Count(member.HelmRelease) > 0 {
		fmt.Fprint(&b, terminal.Paint(console.Faint, "HelmReleases are ordered in the namespaces labelled "+ordered.NamespaceLabel+"=true.\n"+
			"Their deletion, a version that moves within a range, and an edit of a valuesFrom object are not."), "\n\n")
	}
	p.writeMoves(&b, terminal)
	_, err := io.WriteString(w, b.String())
	return err
}

func (p *Plan) writeMoves(b *strings.Builder, terminal console.Terminal) {
	if p.Moves == nil {
		return
	}
	if len(p.Moves) == 0 {
		b.WriteString("No App would move.\n\n")
		return
	}
	fmt.Fprintln(b, terminal.Paint(console.Bold, console.Count(len(p.Moves), "App")+" would move"))
	rows := [][]string{{"CLUSTER", "APP", "FROM", "TO"}}
	for _, move := range p.Moves {
		rows = append(rows, []string{move.Cluster.String(), move.App.Name, title(move.From), title(move.To)})
	}
	writeRows(b, rows)
	b.WriteString("\n")
}

func writeRows(b *strings.Builder, rows [][]string) {
	table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := convert(row, func(cell string) string { return cmp.Or(console.Line(cell), "-") })
		_, _ = fmt.Fprintln(table, " ", strings.Join(cells, "\t")) // A strings.Builder never fails.
	}
	_ = table.Flush()
}

func priority(l *policy.Layer) string {
	if l.Rank == policy.Last {
		return "last"
	}
	return fmt.Sprint(l.Rank)
}

func title(l *policy.Layer) string { return fmt.Sprintf("%s (%s)", l.Name, priority(l)) }

// settingsOf lists how a layer differs from the default.
func settingsOf(l Layer, cluster string) (settings []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			settings = append(settings, fmt.Sprintf(format, args...))
		}
	}
	add(l.PausedBy != "", "paused by the policy %s", l.PausedBy)
	add(l.Expect.MinApps > 0, "expects at least %s", console.Count(int(l.Expect.MinApps), "App"))
	add(len(l.Expect.Apps) > 0, "expects %s", strings.Join(l.Expect.Apps, ", "))
	add(len(l.Expect.HelmReleases) > 0, "expects the HelmReleases %s", strings.Join(l.Expect.HelmReleases, ", "))
	add(len(l.Expect.Resources) > 0, "expects the objects %s", strings.Join(convert(l.Expect.Resources, resourceName), ", "))
	add(l.Delay > 0, "stabilises for %s", l.Delay)
	add(l.Bootstrap, "holds only until it is first stable")
	add(l.MaxWait > 0, "holds for at most %s", l.MaxWait)
	add(len(l.Batch)+len(l.Clusters) > 0, "upgrades in batches")
	if i := slices.IndexFunc(l.Policies, (*policy.Policy).Staged); i >= 0 {
		add(true, "upgrades in stage %d", l.Policies[i].StageOf(cluster)+1)
	}
	add(l.Windows != "", "upgrades within the ChangeWindows %s", l.Windows)
	add(l.OnFailure != "", "rolls failed upgrades back")
	add(l.Drift != "", "drift: %s", l.Drift)
	return settings
}

func resourceName(r appv1.Resource) string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// WriteMermaid writes a flowchart with a row of layers for each cluster.
func (p *Plan) WriteMermaid(w io.Writer) error {
	var b strings.Builder
	b.WriteString("flowchart TB\n")
	for c, cluster := range p.Clusters {
		fmt.Fprintf(&b, "  subgraph c%d[\"%s\"]\n    direction LR\n", c, mermaidText(cluster.Key.String()))
		for l, layer := range cluster.Layers {
			fmt.Fprintf(&b, "    c%dl%d[\"<b>%s</b>", c, l, mermaidText(title(layer.Layer)))
			for _, app := range layer.Apps {
				b.WriteString("<br/>" + mermaidText(app.Key.Name))
				if app.Policy != "" && app.Policy != layer.Name {
					b.WriteString(mermaidText(" (" + app.Policy + ")"))
				}
			}
			b.WriteString("\"]\n")
			if l == 0 {
				continue
			}
			label := ""
			if delay := cluster.Layers[l-1].Delay; delay > 0 {
				label = fmt.Sprintf(`|"%s"|`, delay)
			}
			fmt.Fprintf(&b, "    c%dl%d -->%s c%dl%d\n", c, l-1, label, c, l)
		}
		b.WriteString("  end\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// mermaidText keeps a name, which may be an invalid one, from being read as Mermaid or HTML.
func mermaidText(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -./()", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
