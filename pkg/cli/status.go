package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/live"
	"strata.dev/strata/internal/screen"
)

type statusCommand struct {
	env        *environment
	out        *output
	watch, all bool
	// key has no name if the fleet is asked for.
	key types.NamespacedName
	// printed is the last document that a watch printed.
	printed []byte
}

func newStatusCommand(env *environment) *cobra.Command {
	c := &statusCommand{env: env}
	cmd := &cobra.Command{
		Use:   "status [CLUSTER]",
		Short: "Show layers, progress and countdowns",
		Long: `Show one cluster's layers, or a summary of the clusters of a namespace (-A: of all).

It exits 0 whatever state they are in. To test whether a cluster is up, use "wait CLUSTER --timeout=0".`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: env.completeClusters,
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", false, "keep showing changes")
	cmd.Flags().BoolVar(&c.all, "all", false, "give every cluster of a large fleet a line of its own")
	c.out = addOutputFlag(cmd, formatText)
	return cmd
}

func (c *statusCommand) run(ctx context.Context, args []string) (err error) {
	switch {
	case len(args) == 0:
		c.key.Namespace, err = c.env.listNamespace()
	case args[0] == "":
		err = usagef("the cluster's name is empty")
	default:
		c.key, err = c.env.parseKey(args[0])
	}
	if err != nil {
		return err
	}
	feed, err := c.env.openFeed(ctx, c.key.Namespace)
	if err != nil {
		return err
	}
	if c.watch {
		return c.follow(ctx, feed)
	}
	objects, err := feed.Objects()
	if err != nil {
		return err
	}
	return c.print(moment{objects: objects, now: time.Now()}, c.env.Out)
}

func (c *statusCommand) print(m moment, w io.Writer) error {
	if c.key.Name == "" {
		fleet := m.model().Fleet(c.key.Namespace)
		if c.out.isData() {
			return c.out.writeData(w, fleet)
		}
		return writeLines(w, c.env.screen(m.now).Fleet(fleet, c.all))
	}
	cluster, err := c.env.findCluster(m.model(), c.key)
	if err != nil {
		return err
	}
	if c.out.isData() {
		return c.out.writeData(w, cluster)
	}
	return writeLines(w, c.env.screen(m.now).Cluster(cluster))
}

func (c *statusCommand) follow(ctx context.Context, feed *live.Feed) error {
	d := c.env.newDisplay()
	err := follow(ctx, feed, func(m moment) (bool, error) {
		if c.out.isData() {
			return false, errors.Join(d.warn(m), c.printChange(m))
		}
		if c.key.Name == "" {
			fleet := m.model().Fleet(c.key.Namespace)
			return false, d.show(m, func(s screen.Screen) []string { return s.Fleet(fleet, c.all) }, screen.FleetFacts(fleet))
		}
		cluster, err := c.env.findCluster(m.model(), c.key)
		return false, d.showOutcome(m, cluster, err)
	})
	// An interrupt is how a watch is meant to end.
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// printChange prints a document if it differs from the last.
func (c *statusCommand) printChange(m moment) error {
	var document bytes.Buffer
	if c.out.format == formatYAML {
		document.WriteString("---\n")
	}
	switch err := c.print(m, &document); {
	case errors.As(err, &notFoundError{}):
		return nil
	case err != nil:
		return err
	case bytes.Equal(document.Bytes(), c.printed):
		return nil
	}
	c.printed = document.Bytes()
	_, err := c.env.Out.Write(c.printed)
	return err
}
