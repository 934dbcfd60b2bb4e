package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/live"
	"strata.dev/strata/internal/view"
)

type waitCommand struct {
	env     *environment
	out     *output
	timeout time.Duration

	key     types.NamespacedName
	feed    *live.Feed
	display *display

	// These are what the last look found.
	last    moment
	cluster view.Cluster
	absence error
}

func newWaitCommand(env *environment) *cobra.Command {
	c := &waitCommand{env: env}
	cmd := &cobra.Command{
		Use:   "wait CLUSTER",
		Short: "Block until a cluster is up",
		Long: `Block until every layer of a cluster is stable, showing progress.

The cluster need not exist yet. A Ready condition from before an edit does not count, so this is safe to run
straight after an apply. A change that is paused, or awaits approval, a stage or a window, is not waited for, but is named.
A cluster that is degraded, or that Strata cannot see, is not up.
On a timeout it says why, and exits 1.`,
		Args:              oneArgument("cluster"),
		ValidArgsFunction: env.completeClusters,
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	cmd.Flags().DurationVar(&c.timeout, "timeout", 30*time.Minute, "how long to wait; 0 looks once")
	c.out = addOutputFlag(cmd, formatText)
	return cmd
}

func (c *waitCommand) run(ctx context.Context, arg string) (err error) {
	if c.timeout < 0 {
		return usagef("--timeout is negative")
	}
	if c.key, err = c.env.parseKey(arg); err != nil {
		return err
	}
	began := time.Now()
	limited := ctx
	if c.timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	if c.feed, err = c.env.openFeed(limited, c.key.Namespace); err != nil {
		return err
	}
	c.display = c.env.newDisplay()
	err = follow(limited, c.feed, func(m moment) (bool, error) {
		err := c.look(limited, m)
		return c.isUp() || c.timeout == 0, err
	})
	switch {
	case c.isUp() && err == nil:
		return c.conclude(c.env.screen(c.last.now).Up(c.cluster, time.Since(began)))
	case ctx.Err() != nil:
		return errors.New("interrupted before the cluster was up")
	case err != nil && limited.Err() == nil:
		return err
	}
	return c.explain()
}

func (c *waitCommand) isUp() bool { return c.cluster.Ready && c.last.outage == nil }

func (c *waitCommand) look(ctx context.Context, m moment) error {
	if m.objects.ClusterLayersHidden {
		return errors.New("you may not list and watch ClusterLayers, which say whether a cluster is up")
	}
	cluster, absence := c.env.findCluster(m.model(), c.key)
	if cluster.Ready && m.outage == nil {
		var model *view.Model
		if model, m.outage = m.verified(ctx, c.feed, keyOfCluster(cluster)); ctx.Err() != nil && !c.last.now.IsZero() {
			return ctx.Err()
		}
		cluster, absence = c.env.findCluster(model, keyOfCluster(cluster))
	}
	c.last, c.cluster, c.absence = m, cluster, absence
	if c.out.isData() && (c.absence == nil || errors.As(c.absence, &notFoundError{})) {
		return c.display.warn(m)
	}
	return c.display.showOutcome(m, c.cluster, c.absence)
}

// conclude prints the last words, or the cluster as data.
func (c *waitCommand) conclude(lines []string) error {
	if c.out.isData() {
		return c.out.writeData(c.env.Out, c.cluster)
	}
	return writeLines(c.env.Out, append([]string{""}, lines...))
}

// explain says why the cluster is not up. It always returns an error.
func (c *waitCommand) explain() error {
	failure := c.key.Name + " is not up"
	if c.timeout > 0 {
		failure += " after " + c.timeout.String()
	}
	switch {
	case c.last.outage != nil:
		return fmt.Errorf("%s, as far as is known: %w", failure, c.last.outage)
	case c.absence != nil:
		return fmt.Errorf("%s: %w", failure, c.absence)
	}
	// The last frame may have been cut to the window.
	if err := c.display.canvas.Draw(nil, 0); err != nil {
		return err
	}
	if err := c.conclude(c.env.screen(c.last.now).Cluster(c.cluster)); err != nil {
		return err
	}
	return fmt.Errorf("%s: %s", failure, c.cluster.Gist())
}
