package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/spf13/cobra"

	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/view"
)

func newWhyCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why APP",
		Short: "Explain what an App waits for, and what would unblock it",
		Long: `Show the chain from an App to the root cause of its wait, that cause's error, and the commands that would end it.
An ordered HelmRelease is named helmrelease/NAME.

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
	arg, isHelmRelease := cutHelmRelease(arg)
	key, err := e.parseKey(arg)
	if err != nil {
		return view.Explanation{}, err
	}
	asked, kind := key, appKind
	if isHelmRelease {
		key, kind.noun = ordered.Key(key), "ordered HelmRelease"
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
	if key, err = choose(kind, key, model.Apps(key.Name)); err != nil {
		if isHelmRelease && slices.ContainsFunc(objects.HelmReleases, func(hr *helmv2.HelmRelease) bool { return keys.Of(hr) == asked }) {
			return view.Explanation{}, notOrdered(asked)
		}
		if cause := model.Unwritten(asked); cause != "" {
			err = fmt.Errorf("%w: %s", err, cause)
		} else if hint := model.DidYouMean(key); hint != "" && len(model.Apps(key.Name)) == 0 {
			err = fmt.Errorf("%w; %s", err, hint)
		}
		return view.Explanation{}, err
	}
	if model, err = m.verified(ctx, feed, model.ClusterOf(key)); err != nil {
		return view.Explanation{}, err
	}
	return model.Why(key)
}
