package console

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Terminal says what a writer can show. The zero Terminal is a pipe or a file.
type Terminal struct {
	// Interactive is set where the cursor can be moved to redraw.
	Interactive bool
	// Colour is set where styles are shown.
	Colour bool

	fd int
}

// Detect looks at the writer, and at the variables TERM and NO_COLOR.
func Detect(w io.Writer) Terminal {
	file, ok := w.(*os.File)
	if !ok {
		return Terminal{}
	}
	fd := int(file.Fd())
	t := fromEnvironment(term.IsTerminal(fd), os.Getenv)
	t.fd = fd
	return t
}

func fromEnvironment(isTerminal bool, getenv func(string) string) Terminal {
	interactive := isTerminal && getenv("TERM") != "dumb"
	return Terminal{Interactive: interactive, Colour: interactive && getenv("NO_COLOR") == ""}
}

// Size returns the terminal's columns and rows as they are now, or zeros if it has none.
func (t Terminal) Size() (columns, rows int) {
	if !t.Interactive {
		return 0, 0
	}
	columns, rows, err := term.GetSize(t.fd)
	if err != nil {
		return 0, 0
	}
	return columns, rows
}

// Style is a way of showing text. It must never be the only signal.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint styles text that is already safe to print, where the terminal shows styles.
func (t Terminal) Paint(style Style, text string) string {
	if !t.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}
