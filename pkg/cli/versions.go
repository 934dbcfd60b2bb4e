package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/internal/view"
)

func newVersionsCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "versions [NAME]",
		Short: "Show running and pending chart versions, by App and cluster",
		Long: `Show which chart version each App runs on the clusters of a namespace (-A: of all), what is about to change, and how far
that has come through its stages. Trouble and outliers come first, and clusters that are alike share a line.

NAME lists every cluster of one App. It is the name of a release, a chart or an App, or helmrelease/NAME.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: env.completeApps,
	}
	out := addOutputFlag(cmd, formatText)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, err := env.versionsKey(args)
		if err != nil {
			return err
		}
		versions, err := env.versions(cmd.Context(), key)
		switch {
		case err != nil:
			return err
		case out.isData():
			return out.writeData(env.Out, versions)
		case key.Name == "":
			return writeLines(env.Out, env.screen(time.Now()).Versions(versions))
		}
		return writeLines(env.Out, env.screen(time.Now()).VersionsInDetail(versions))
	}
	return cmd
}

// versionsKey has no name if all Apps are asked for.
func (e *environment) versionsKey(args []string) (key types.NamespacedName, err error) {
	if len(args) == 0 {
		key.Namespace, err = e.listNamespace()
		return key, err
	}
	arg, isHelmRelease := cutHelmRelease(args[0])
	if arg == "" {
		return key, usagef("the name is empty")
	}
	if key, err = e.parseKey(arg); isHelmRelease {
		key = ordered.Key(key)
	}
	return key, err
}

func (e *environment) versions(ctx context.Context, key types.NamespacedName) (view.Versions, error) {
	feed, err := e.openFeed(ctx, key.Namespace)
	if err != nil {
		return view.Versions{}, err
	}
	objects, err := feed.Objects()
	if err != nil {
		return view.Versions{}, err
	}
	model := view.New(objects, time.Now())
	versions := model.Versions(key.Namespace, key.Name)
	if key.Name == "" || len(versions.Apps) > 0 {
		return versions, nil
	}
	err = notFound(kind{noun: "release, chart or App"}, key, nil)
	if len(model.Versions("", key.Name).Apps) > 0 {
		return versions, fmt.Errorf("%w; try -A", err)
	}
	var releases []string
	for _, a := range model.Versions(key.Namespace, "").Apps {
		releases = append(releases, a.Release)
	}
	if meant := text.Closest(key.Name, releases); meant != "" {
		return versions, fmt.Errorf("%w; did you mean %s?", err, meant)
	}
	return versions, err
}
