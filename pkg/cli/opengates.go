package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/gating"
	"strata.dev/strata/internal/ordered"
)

func newOpenGatesCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "open-gates",
		Short: "Let Flux go on with every HelmRelease that Strata holds",
		Long: `Let Flux go on with every HelmRelease that Strata holds, in no order. It needs no running controller.

It resumes the sources that are held for an edit, but none that a person has suspended, and removes the gates.
Those that an admission policy puts back stay open. Nothing is ordered again until you remove the annotation
` + ordered.OpenAnnotation + ` from the HelmRelease ` + ordered.GateName + ` in Strata's namespace.`,
		Args: cobra.NoArgs,
	}
	strata := cmd.Flags().String("strata-namespace", defaultStrataNamespace, "the controller's --namespace")
	out := addOutputFlag(cmd, formatText)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		kube, err := env.client()
		if err != nil {
			return err
		}
		done, err := gating.OpenAll(cmd.Context(), kube, *strata, nil, "true")
		switch {
		case err != nil:
			return err
		case out.isData():
			return out.writeData(env.Out, done)
		case done == gating.Removal{}:
			_, err = fmt.Fprintf(env.Out, "Nothing has a gate of a Strata in %s. If it ran elsewhere, pass --strata-namespace.\n", console.Line(*strata))
			return err
		}
		text := fmt.Sprintf("Opened %s, and let go of %s.\n", console.Count(done.HelmReleases, "gate"), console.Count(done.Sources, "source"))
		if done.StillGated > 0 {
			text += fmt.Sprintf("An admission policy keeps %d of them, so keep the HelmRelease %s too.\n", done.StillGated, gating.PlaceholderKey(*strata))
		}
		_, err = io.WriteString(env.Out, console.Text(text))
		return err
	}
	return cmd
}
