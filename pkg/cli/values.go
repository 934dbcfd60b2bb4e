package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/preview"
)

func newValuesCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "values APP",
		Short: "Print an App's merged values, with the object that each came from",
		Long: `Print the values that an App's objects merge to now, with the object that each came from.
The chart's own defaults are left out, and values from Secrets are masked.`,
		Args:              oneArgument("App"),
		ValidArgsFunction: env.completeApps,
	}
	out := addOutputFlag(cmd, formatText)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kube, app, err := env.findApp(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		reader := &preview.Reader{Client: kube, Trust: trustOf(cmd.Context(), kube, app)}
		values, err := reader.Values(cmd.Context(), app)
		if err != nil {
			return fmt.Errorf("%s/%s: %w", app.Namespace, app.Name, err)
		}
		if out.isData() {
			return out.writeData(env.Out, values)
		}
		return writeValues(env.Out, values)
	}
	return cmd
}

// writeValues writes YAML, with the origins as comments. The values are in the order of their paths.
func writeValues(w io.Writer, values []preview.Value) error {
	root := &yaml.Node{Kind: yaml.MappingNode}
	add := func(table *yaml.Node, key string, value *yaml.Node) {
		table.Content = append(table.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value)
	}
	for _, v := range values {
		table, last := root, len(v.Path)-1
		for _, key := range v.Path[:last] {
			if n := len(table.Content); n == 0 || table.Content[n-2].Value != key {
				add(table, key, &yaml.Node{Kind: yaml.MappingNode})
			}
			table = table.Content[len(table.Content)-1]
		}
		// JSON is YAML on one line, and spells a large number without an exponent.
		text, _ := json.Marshal(v.Value)
		var document yaml.Node
		if err := yaml.Unmarshal(text, &document); err != nil {
			return err
		}
		document.Content[0].LineComment = v.From
		add(table, v.Path[last], document.Content[0])
	}
	var b strings.Builder
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return err
	}
	_, err := io.WriteString(w, console.Text(b.String()))
	return err
}
