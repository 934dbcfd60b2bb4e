// Package screen lays the views out for a terminal or a pipe.
package screen

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/view"
)

// Screen says what there is room for.
type Screen struct {
	console.Terminal
	// Columns is zero if lines may be of any length.
	Columns int
	// Now is what countdowns and ages are measured from.
	Now time.Time
}

// span is text in one style. Text becomes safe to print in cell and wrap, the only ways to make one from data.
type span struct {
	style console.Style
	text  string
}

type line []span

func cell(style console.Style, text string) span { return span{style, console.Line(text)} }

func gap(width int) span { return span{text: strings.Repeat(" ", max(width, 0))} }

func (s span) width() int { return utf8.RuneCountInString(s.text) }

// clip returns the line, cut to the screen's width.
func (s Screen) clip(l line) string {
	var b strings.Builder
	room := s.Columns
	for _, part := range l {
		if s.Columns > 0 && part.width() > room {
			b.WriteString(s.Paint(part.style, string([]rune(part.text)[:max(room-1, 0)])+strings.Repeat("…", min(room, 1))))
			break
		}
		room -= part.width()
		b.WriteString(s.Paint(part.style, part.text))
	}
	return strings.TrimRight(b.String(), " ")
}

// excerpt is wrap in two lines at most. The middle goes: an error begins with its subject, and ends with its cause.
func (s Screen) excerpt(indent string, text string) []string {
	runes, room := []rune(console.Line(text)), s.Columns-len(indent)
	if lines := s.wrap(indent, console.Plain, string(runes)); len(lines) <= 2 {
		return lines
	}
	return []string{indent + string(runes[:room-1]) + "…", indent + "…" + string(runes[len(runes)-room+1:])}
}

// wrap returns all of a text, indented, in lines that fit.
func (s Screen) wrap(indent string, style console.Style, text string) (lines []string) {
	room := s.Columns - utf8.RuneCountInString(indent)
	for paragraph := range strings.SplitSeq(console.Text(strings.TrimSpace(text)), "\n") {
		rest := []rune(strings.ReplaceAll(paragraph, "\t", "  "))
		for room > 0 && len(rest) > room {
			cut := room
			for cut > 0 && rest[cut] != ' ' {
				cut--
			}
			if cut <= room/2 {
				cut = room
			}
			lines = append(lines, indent+s.Paint(style, string(rest[:cut])))
			if rest = rest[cut:]; rest[0] == ' ' {
				rest = rest[1:]
			}
		}
		lines = append(lines, strings.TrimRight(indent+s.Paint(style, string(rest)), " "))
	}
	return lines
}

// table aligns the cells of the rows.
func table(rows []line) []line {
	var widths []int
	for _, row := range rows {
		for i, c := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], c.width())
		}
	}
	aligned := make([]line, len(rows))
	for r, row := range rows {
		for i, c := range row {
			if widths[i] > 0 {
				aligned[r] = append(aligned[r], c)
				if i < len(row)-1 {
					aligned[r] = append(aligned[r], gap(widths[i]-c.width()+2))
				}
			}
		}
	}
	return aligned
}

var (
	styles = map[view.Tone]console.Style{
		view.ToneTrouble: console.Red, view.ToneHeld: console.Yellow, view.ToneActive: console.Cyan, view.ToneDone: console.Green,
	}
	marks = map[view.Tone]string{
		view.ToneTrouble: "✗", view.ToneHeld: "!", view.ToneActive: "▸", view.ToneQueued: "·", view.ToneDone: "✓",
	}
	stateTones = map[view.State]view.Tone{
		view.Stuck: view.ToneTrouble, view.Degraded: view.ToneTrouble, view.Unobserved: view.ToneHeld, view.Waiting: view.ToneHeld,
		view.Progressing: view.ToneActive, view.Deleting: view.ToneActive,
		view.Unknown: view.ToneQueued, view.Up: view.ToneDone,
	}
)

// marked puts a sign before the text, so that colour is not the only signal.
func marked(tone view.Tone, text string) span { return cell(styles[tone], marks[tone]+" "+text) }

// brief gives a duration in its two largest units.
func brief(d time.Duration) string {
	seconds := int(max(d, 0) / time.Second)
	switch {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	case seconds < 86400:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
	return fmt.Sprintf("%dd%02dh", seconds/86400, seconds/3600%24)
}

func (s Screen) age(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return brief(s.Now.Sub(t))
}

// countdown rounds up, so that it shows 0s only when the time has come.
func (s Screen) countdown(t time.Time) string { return brief(t.Sub(s.Now) + time.Second - 1) }

func (s Screen) limit(why string) []string {
	if why == "" {
		return nil
	}
	return append([]string{""}, s.wrap("", console.Faint, "This repeats the statuses that the controller wrote: "+why+".")...)
}
