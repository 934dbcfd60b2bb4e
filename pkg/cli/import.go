package cli

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/importer"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/internal/plan"
)

func newImportCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import -f PATH...",
		Short: "Print the fewest policies that keep an existing order",
		Long: `Print the fewest AppPriority policies that keep the order stated by depends-on annotations, bundles,
Flux's dependsOn and Argo CD's sync waves, and warn of any that layers cannot keep. Kustomizations are built from
local files. It needs no cluster, and changes nothing.`,
		Example: `  strata import -f apps/ > policies.yaml
  kubectl get apps -A -o yaml | strata import -f -`,
	}
	input, out := addFilesFlag(cmd), addOutputFlag(cmd, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		set, err := input.read(cmd.Context(), env, cmp.Or(env.namespace, metav1.NamespaceDefault))
		if err != nil {
			return err
		}
		policies, problems := importer.Import(plan.Expanded(set))
		if err := writeProblems(env.Err, problems); err != nil {
			return err
		}
		if problems.Count(manifest.Error) > 0 {
			return errReported
		}
		if out.format == formatJSON {
			return console.WriteJSON(env.Out, struct {
				metav1.TypeMeta
				Items []priorityv1.AppPriority `json:"items"`
			}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, policies})
		}
		return writeDocuments(env.Out, policies)
	}
	return cmd
}

func writeDocuments(w io.Writer, policies []priorityv1.AppPriority) error {
	for i := range policies {
		if _, err := io.WriteString(w, "---\n"); err != nil {
			return err
		}
		if err := console.WriteYAML(w, &policies[i]); err != nil {
			return err
		}
	}
	return nil
}
