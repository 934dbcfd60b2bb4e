package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/internal/plan"
	"strata.dev/strata/internal/preview"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/target"
)

type diffCommand struct {
	env   *environment
	input *files
	out   *output
	// incomplete is set if an AppSet cannot write some App. That must not hide what happens to the others.
	incomplete bool
}

func newDiffCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff APP | diff -f PATH...",
		Short: "Show what a pending change, or some files, would do to a release's objects",
		Long: `Show what an App's pending change would do to its release's objects, as a unified diff. With -f, show that for the
Apps in the files, for those that their AppSets would write, and for those whose Catalog or values the files hold.
It renders with your rights and changes nothing. Secrets' data, and values from Secrets, are masked.
The exit status is 1 if anything differs.`,
		ValidArgsFunction: env.completeApps,
	}
	c := &diffCommand{env: env, input: addFilesFlag(cmd), out: addOutputFlag(cmd, formatText)}
	takePaths := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(c.input.paths) > 0 {
			return takePaths(cmd, args)
		}
		return oneArgument("App, or files with -f")(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) }
	return cmd
}

func (c *diffCommand) run(ctx context.Context, args []string) error {
	config, err := c.env.restConfig()
	if err != nil {
		return err
	}
	d := &preview.Differ{Charts: catalog.NewCache(catalog.Options{Interval: time.Minute})}
	if d.Targets, err = target.NewPool(config); err != nil {
		return err
	}
	var apps []*appv1.App
	if len(c.input.paths) > 0 {
		apps, err = c.appsOfFiles(ctx, &d.Reader)
	} else {
		apps = make([]*appv1.App, 1)
		if d.Client, apps[0], err = c.env.findApp(ctx, args[0]); err == nil {
			d.Trust = trustOf(ctx, d.Client, apps[0])
		}
	}
	if err != nil {
		return err
	}
	// One App that cannot be rendered must not hide what happens to the others.
	diffs, differs := []preview.Diff{}, false
	var errs []error
	for _, app := range apps {
		if diff, err := d.Diff(ctx, app); err != nil {
			errs = append(errs, fmt.Errorf("%s/%s: %w", app.Namespace, app.Name, err))
		} else {
			diffs, differs = append(diffs, diff), differs || len(diff.Objects) > 0
		}
	}
	if err := errors.Join(append(errs, c.write(diffs))...); err != nil || !differs && !c.incomplete {
		return err
	}
	return errReported
}

// appsOfFiles gives the reader the files, and returns the Apps that applying them bears on, as they would then be.
func (c *diffCommand) appsOfFiles(ctx context.Context, r *preview.Reader) (apps []*appv1.App, _ error) {
	namespace, err := c.env.currentNamespace()
	if err != nil {
		return nil, err
	}
	set, err := c.input.read(ctx, c.env, namespace)
	if err != nil {
		return nil, err
	}
	if err := writeProblems(c.env.Err, set.Problems); err != nil || set.Problems.Count(manifest.Error) > 0 {
		return nil, errors.Join(err, errReported)
	}
	if r.Client, err = c.env.client(); err != nil {
		return nil, err
	}
	var live []appv1.App
	var catalogs []appv1.Catalog
	for _, namespace := range liveNamespaces(c.env, set) {
		var appList appv1.AppList
		var catalogList appv1.CatalogList
		if err := cmp.Or(r.Client.List(ctx, &appList, client.InNamespace(namespace)), r.Client.List(ctx, &catalogList, client.InNamespace(namespace))); err != nil {
			if apierrors.IsForbidden(err) && namespace == "" {
				return nil, fmt.Errorf("%w; -n limits diff to one namespace", err)
			}
			return nil, listError("Apps and Catalogs", err)
		}
		live, catalogs = append(live, appList.Items...), append(catalogs, catalogList.Items...)
	}
	if err := c.expand(ctx, r.Client, set, live); err != nil {
		return nil, err
	}
	for _, written := range set.Apps {
		var existing *appv1.App
		if i := slices.IndexFunc(live, func(app appv1.App) bool { return keys.Of(&app) == keys.Of(written.App) }); i >= 0 {
			existing, live = new(live[i]), slices.Delete(live, i, i+1)
		}
		applied := plan.Overlay(existing, written.App)
		// While the spec stays as it is, so does the version that the controller has chosen within a range.
		if existing != nil && equality.Semantic.DeepEqual(existing.Spec, applied.Spec) {
			applied.Generation = existing.Generation
		} else {
			applied.Generation = applied.Status.ObservedGeneration + 1
		}
		apps = append(apps, applied)
	}
	known := slices.Clone(apps)
	for i := range live {
		known = append(known, &live[i])
	}
	r.Files, r.Trust = *set, trustOf(ctx, r.Client, known...)
	for i := range live {
		if live[i].DeletionTimestamp == nil && r.Uses(&live[i], catalogs) {
			apps = append(apps, &live[i])
		}
	}
	if len(apps)+len(set.AppSets) == 0 {
		return nil, errors.New("the files hold no App or AppSet, and nothing that an App refers to")
	}
	return apps, nil
}

// expand adds the Apps that AppSets would create or change once the files are applied.
func (c *diffCommand) expand(ctx context.Context, kube client.Reader, set *manifest.Set, live []appv1.App) error {
	fleet, err := readFleet(ctx, c.env, kube, set)
	if err != nil {
		return err
	}
	existing := make([]manifest.App, len(live))
	for i := range live {
		existing[i].App = &live[i]
	}
	written, problems := plan.Expand(set, fleet, existing)
	// What is wrong with the live fleet is for plan to say, and no fault of these files.
	problems = slices.DeleteFunc(problems, func(p manifest.Problem) bool { return p.Position.File == "" })
	set.Apps, c.incomplete = append(set.Apps, written...), problems.Count(manifest.Error) > 0
	return writeProblems(c.env.Err, problems.Sorted())
}

func (c *diffCommand) write(diffs []preview.Diff) error {
	if c.out.isData() {
		return c.out.writeData(c.env.Out, diffs)
	}
	var b strings.Builder
	terminal, styles := c.env.terminal(), map[byte]console.Style{'+': console.Green, '-': console.Red, '@': console.Cyan}
	for _, diff := range diffs {
		if len(diff.Objects) > 0 {
			fmt.Fprintln(&b, terminal.Paint(console.Bold, "# App "+diff.Namespace+"/"+diff.Name))
		}
		if len(diff.Objects) > 0 && len(diff.Hooks) > 0 {
			fmt.Fprintln(&b, "# Hooks that would run:", console.Line(strings.Join(diff.Hooks, ", ")))
		}
		for _, object := range diff.Objects {
			for line := range strings.Lines(console.Text(object.Diff)) {
				fmt.Fprintln(&b, terminal.Paint(styles[line[0]], strings.TrimSuffix(line, "\n")))
			}
		}
	}
	_, err := io.WriteString(c.env.Out, b.String())
	return err
}
