package manifest

import (
	"cmp"
	"fmt"
	"slices"
)

// Position is a place in a file. The zero Position stands for an object that was read from a cluster.
type Position struct {
	File string
	// Line counts from 1. It is 0 where the file as a whole is meant.
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Severity says whether a problem fails a check.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Problem is something wrong with the input.
type Problem struct {
	Severity Severity
	Position Position
	Message  string
}

// String returns the message behind its position, as compilers print it.
func (p Problem) String() string {
	if p.Position.File == "" {
		return p.Message
	}
	return p.Position.String() + ": " + p.Message
}

// Problems collects problems.
type Problems []Problem

// Errorf adds an error.
func (ps *Problems) Errorf(at Position, format string, args ...any) {
	*ps = append(*ps, Problem{Error, at, fmt.Sprintf(format, args...)})
}

// Warnf adds a warning.
func (ps *Problems) Warnf(at Position, format string, args ...any) {
	*ps = append(*ps, Problem{Warning, at, fmt.Sprintf(format, args...)})
}

// Count returns the number of problems of one severity.
func (ps Problems) Count(severity Severity) int {
	n := 0
	for _, p := range ps {
		if p.Severity == severity {
			n++
		}
	}
	return n
}

// Sorted returns the problems without repeats: errors first, then by position.
func (ps Problems) Sorted() Problems {
	sorted := slices.Clone(ps)
	slices.SortFunc(sorted, func(a, b Problem) int {
		return cmp.Or(
			cmp.Compare(a.Severity, b.Severity),
			cmp.Compare(a.Position.File, b.Position.File),
			cmp.Compare(a.Position.Line, b.Position.Line),
			cmp.Compare(a.Message, b.Message),
		)
	})
	return slices.Compact(sorted)
}
