package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"strata.dev/strata/internal/view"
)

func newWhyCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why APP",
		Short: "Explain what an App waits for, and what would unblock it",
		Long: `Show the chain from an App to the root cause of its wait, that cause's error, and the commands that would end it.

It exits 0 whenever it can give an answer.`,
		Args:              oneArgument("App"),
		ValidArgsFunction: env.completeApps,
	}
	out := addOutputFlag(cmd, formatText)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		explanation, err := env.explain(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		env.shell().Adapt(explanation.Fixes)
		if out.isData() {
			return out.writeData(env.Out, explanation)
		}
		return writeLines(env.Out, env.screen(time.Now()).Why(explanation))
	}
	return cmd
}

func (e *environment) explain(ctx context.Context, arg string) (view.Explanation, error) {
	key, err := e.parseKey(arg)
	if err != nil {
		return view.Explanation{}, err
	}
	feed, err := e.openFeed(ctx, key.Namespace)
	if err != nil {
		return view.Explanation{}, err
	}
	objects, err := feed.Objects()
	if err != nil {
		return view.Explanation{}, err
	}
	m := moment{objects: objects, now: time.Now()}
	model := m.model()
	if key, err = choose(appKind, key, model.Apps(key.Name)); err != nil {
		if hint := model.DidYouMean(key); hint != "" && len(model.Apps(key.Name)) == 0 {
			err = fmt.Errorf("%w; %s", err, hint)
		}
		return view.Explanation{}, err
	}
	if model, err = m.verified(ctx, feed, model.ClusterOf(key)); err != nil {
		return view.Explanation{}, err
	}
	return model.Why(key)
}
