package screen

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"strata.dev/strata/internal/console"
)

const clockFormat = "15:04:05Z"

// Canvas redraws a view in place. It leaves the terminal's modes as it found them after every frame, so there is
// nothing to restore however the program ends.
type Canvas struct {
	Out   io.Writer
	drawn []string
}

// Draw replaces the last frame. Unless rows is zero, it shows only what fits: the cursor cannot go back to a line
// that has scrolled off.
func (c *Canvas) Draw(lines []string, rows int) error {
	if rows > 2 && len(lines) >= rows {
		lines = append(slices.Clone(lines[:rows-2]), fmt.Sprintf("(%d more lines)", len(lines)-rows+2))
	}
	if slices.Equal(lines, c.drawn) {
		return nil
	}
	var b strings.Builder
	if len(c.drawn) > 0 {
		fmt.Fprintf(&b, "\x1b[%dA\r", len(c.drawn))
	}
	// With wrapping off, a long command or a wide character cannot throw the count of lines out.
	b.WriteString("\x1b[?7l")
	for _, l := range lines {
		b.WriteString("\x1b[2K" + l + "\n")
	}
	b.WriteString("\x1b[J\x1b[?7h")
	c.drawn = lines
	_, err := io.WriteString(c.Out, b.String())
	return err
}

// Fact is one line of a log: what is true now of a subject.
type Fact struct{ Subject, Text string }

// Log writes a plain line for each fact that has changed.
type Log struct {
	Out   io.Writer
	known map[string]string
}

// Write logs the facts that are news, and the clusters that have gone.
func (l *Log) Write(facts []Fact, now time.Time) error {
	var b strings.Builder
	say := func(text string) { fmt.Fprintf(&b, "%s %s\n", now.UTC().Format(clockFormat), console.Line(text)) }
	known := make(map[string]string, len(facts))
	for _, fact := range facts {
		if known[fact.Subject] = fact.Text; l.known[fact.Subject] != fact.Text {
			say(fact.Text)
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(l.known)) {
		if _, ok := known[subject]; !ok && strings.HasPrefix(subject, "cluster ") {
			say(subject + ": gone")
		}
	}
	l.known = known
	_, err := io.WriteString(l.Out, b.String())
	return err
}

// Notice lays out a line of its own, such as a warning that the view is out of date.
func (s Screen) Notice(text string) []string { return s.wrap("", console.Yellow, text) }
