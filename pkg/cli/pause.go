package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

func newPauseCommand(env *environment) *cobra.Command {
	return withPauseSetTo(true, env, &cobra.Command{
		Use:   "pause CLUSTER",
		Short: "Stop installs, upgrades and uninstalls on a cluster",
		Long: `Stop installs, upgrades and uninstalls on a cluster.

Running releases are left alone, and an operation that has already started is not interrupted.`,
	})
}

func newResumeCommand(env *environment) *cobra.Command {
	return withPauseSetTo(false, env, &cobra.Command{
		Use:   "resume CLUSTER",
		Short: "End a cluster's pause",
		Long: `End a cluster's pause.

Apps that are paused by their own annotations or by their policy stay paused.`,
	})
}

// pauseResult is what pause and resume print as data.
type pauseResult struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Paused    bool   `json:"paused"`
	Changed   bool   `json:"changed"`
}

func (r pauseResult) String() string {
	state := "was not paused"
	switch {
	case r.Paused && r.Changed:
		state = "paused"
	case r.Paused:
		state = "already paused"
	case r.Changed:
		state = "resumed"
	}
	return fmt.Sprintf("cluster %s/%s %s", r.Namespace, r.Name, state)
}

func withPauseSetTo(paused bool, env *environment, cmd *cobra.Command) *cobra.Command {
	cmd.Args = oneArgument("cluster")
	cmd.ValidArgsFunction = env.completeClusters
	out := addOutputFlag(cmd, formatText)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kube, err := env.client()
		if err != nil {
			return err
		}
		cluster := &priorityv1.ClusterLayers{}
		if err := env.find(cmd.Context(), kube, clusterKind, args[0], cluster); err != nil {
			return err
		}
		wasPaused := cluster.Paused()
		result := pauseResult{cluster.Namespace, cluster.Name, paused, wasPaused != paused}
		if result.Changed {
			// No lock: the brake must work at the first try, however busy the scheduler is with the status.
			value := "null"
			if paused {
				value = `"true"`
			}
			patch := client.RawPatch(types.MergePatchType,
				fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, appv1.PausedAnnotation, value))
			if err := kube.Patch(cmd.Context(), cluster, patch); err != nil {
				return fmt.Errorf("cannot %s %s/%s: %w", cmd.Name(), result.Namespace, result.Name, err)
			}
		}
		if out.isData() {
			return out.writeData(env.Out, result)
		}
		_, err = fmt.Fprintln(env.Out, result)
		return err
	}
	return cmd
}
