package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/console"
)

func newRedeployCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redeploy APP",
		Short: "Deliver an App's desired revision again",
		Long: `Deliver an App's desired revision again, as a new Helm revision with its hooks.
It brings back deleted and edited objects, and tries again a revision that was rolled back. It goes through the gate.`,
		Args:              oneArgument("App"),
		ValidArgsFunction: env.completeApps,
	}
	out := addOutputFlag(cmd, formatText)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kube, app, err := env.findApp(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		switch {
		case app.DeletionTimestamp != nil:
			err = errors.New("it is being deleted")
		case app.Status.AdmittedRevision == "":
			err = errors.New("it has not been deployed yet")
		case app.Status.Resolution.Problem != nil && app.Status.ObservedGeneration == app.Generation:
			err = errors.New("it has no revision to deploy: " + app.Status.Resolution.Problem.Message)
		default:
			err = kube.Patch(cmd.Context(), app, client.RawPatch(types.MergePatchType,
				fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, appv1.RedeployAnnotation, time.Now().UTC().Format(time.RFC3339Nano))))
		}
		if err != nil {
			return fmt.Errorf("cannot redeploy %s/%s: %w", app.Namespace, app.Name, err)
		}
		if out.isData() {
			return out.writeData(env.Out, consentResult{app.Namespace, app.Name, appv1.RedeployAnnotation, app.Status.DesiredRevision, true})
		}
		_, err = io.WriteString(env.Out, console.Text(fmt.Sprintf("%s/%s will be redeployed. To see what that waits for: %s\n",
			app.Namespace, app.Name, env.shell().Spell("strata why "+app.Name+" -n "+app.Namespace))))
		return err
	}
	return cmd
}
