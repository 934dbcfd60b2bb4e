package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"strata.dev/strata/internal/console"
)

// format is a value of -o.
type format string

const (
	formatText    format = "text"
	formatTable   format = "table"
	formatJSON    format = "json"
	formatYAML    format = "yaml"
	formatMermaid format = "mermaid"
)

// output is the -o flag.
type output struct {
	format  format
	offered []string
}

// addOutputFlag offers the formats, the first of them by default, and JSON and YAML.
func addOutputFlag(cmd *cobra.Command, first format, others ...format) *output {
	o := &output{format: first}
	for _, f := range slices.Concat([]format{first, formatJSON, formatYAML}, others) {
		if !slices.Contains(o.offered, string(f)) {
			o.offered = append(o.offered, string(f))
		}
	}
	cmd.Flags().VarP(o, "output", "o", "one of "+strings.Join(o.offered, ", "))
	completeFlag(cmd, "output", cobra.FixedCompletions(o.offered, cobra.ShellCompDirectiveNoFileComp))
	return o
}

func (o *output) String() string { return string(o.format) }
func (o *output) Type() string   { return "format" }

func (o *output) Set(value string) error {
	if !slices.Contains(o.offered, value) {
		return fmt.Errorf("use one of %s", strings.Join(o.offered, ", "))
	}
	o.format = format(value)
	return nil
}

// isData reports whether JSON or YAML was asked for.
func (o *output) isData() bool { return o.format == formatJSON || o.format == formatYAML }

// writeData writes the value as YAML if that was asked for, and else as JSON.
func (o *output) writeData(w io.Writer, value any) error {
	if o.format == formatYAML {
		return console.WriteYAML(w, value)
	}
	return console.WriteJSON(w, value)
}
