package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/internal/plan"
)

// defaultStrataNamespace is where the shipped manifests install Strata.
const defaultStrataNamespace = "strata-system"

type planOptions struct {
	input        *files
	out          *output
	live, strict bool
	settings     priorityv1.Settings
}

func newPlanCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [--live] -f PATH...",
		Short: "Show the layers that some files produce, and their problems",
		Long: `Show the layers that some Apps and policies produce, and their problems. It runs the real scheduler over a
first install of each cluster. It changes nothing, and without --live it needs no cluster.

The exit status is 1 if there is an error, and with --strict also if there is a warning.`,
		Example: `  strata plan -f policies/ -f apps/
  kustomize build . | strata plan -f - -o mermaid
  strata plan --live -f core-policy.yaml
  strata plan --live`,
	}
	o := &planOptions{input: addFilesFlag(cmd), out: addOutputFlag(cmd, formatTable, formatMermaid)}
	o.input.optional = &o.live
	flags := cmd.Flags()
	flags.BoolVar(&o.live, "live", false, "lay the files, if any, over the cluster's Apps and policies, and show which Apps move")
	flags.BoolVar(&o.strict, "strict", false, "fail on warnings too")
	flags.StringVar(&o.settings.Namespace, "strata-namespace", "",
		"the controller's --namespace (default: with --live the controller's own, else "+defaultStrataNamespace+")")
	flags.StringSliceVar(&o.settings.TrustedNamespaces, "trusted-namespaces", nil,
		"the controller's --trusted-namespaces (default: with --live the controller's own, else Strata's namespace)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, err := o.plan(cmd.Context(), env)
		if err != nil {
			return err
		}
		if err := o.write(env, p); err != nil {
			return err
		}
		if p.Problems.Count(manifest.Error) > 0 || o.strict && len(p.Problems) > 0 {
			return errReported
		}
		return nil
	}
	return cmd
}

func (o *planOptions) plan(ctx context.Context, env *environment) (*plan.Plan, error) {
	if !o.live {
		// The kubeconfig is left unread, so that a check gives the same result on every machine.
		set, err := o.input.read(ctx, env, cmp.Or(env.namespace, metav1.NamespaceDefault))
		if err != nil {
			return nil, err
		}
		o.settings.Namespace = cmp.Or(o.settings.Namespace, defaultStrataNamespace)
		return plan.Of(set, o.settings), nil
	}
	kube, err := env.client()
	if err != nil {
		return nil, err
	}
	namespace, err := env.currentNamespace()
	if err != nil {
		return nil, err
	}
	set, err := o.input.read(ctx, env, namespace)
	if err != nil {
		return nil, err
	}
	live, settings, err := readLive(ctx, kube, liveNamespaces(env, set))
	if apierrors.IsForbidden(err) && env.namespace == "" {
		return nil, fmt.Errorf("%w; -n limits --live to one namespace", err)
	} else if err != nil {
		return nil, err
	}
	settings.Namespace = cmp.Or(o.settings.Namespace, settings.Namespace, defaultStrataNamespace)
	if o.settings.TrustedNamespaces != nil {
		settings.TrustedNamespaces = o.settings.TrustedNamespaces
	}
	return plan.Over(live, set, settings)
}

// liveNamespaces is every namespace unless -n names one, since a policy moves Apps everywhere.
func liveNamespaces(env *environment, set *manifest.Set) []string {
	if env.namespace == "" || env.allNamespaces {
		return []string{metav1.NamespaceAll}
	}
	namespaces := []string{env.namespace}
	for _, app := range set.Apps {
		namespaces = append(namespaces, app.Namespace)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

func readLive(ctx context.Context, kube client.Reader, namespaces []string) (live plan.Live, settings priorityv1.Settings, err error) {
	var policies priorityv1.AppPriorityList
	if err := kube.List(ctx, &policies); err != nil {
		return live, settings, listError("AppPriorities", err)
	}
	var windows priorityv1.ChangeWindowList
	// A role or CRDs from before there were windows need not stop a plan.
	if err := kube.List(ctx, &windows); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return live, settings, fmt.Errorf("list ChangeWindows: %w", err)
	}
	live.Policies, live.Windows = policies.Items, windows.Items
	for _, namespace := range namespaces {
		var apps appv1.AppList
		if err := kube.List(ctx, &apps, client.InNamespace(namespace)); err != nil {
			return live, settings, listError("Apps", err)
		}
		live.Apps = append(live.Apps, apps.Items...)

		var clusters priorityv1.ClusterLayersList
		if err := kube.List(ctx, &clusters, client.InNamespace(namespace)); err != nil {
			return live, settings, listError("ClusterLayers", err)
		}
		for i := range clusters.Items {
			if settings.Namespace == "" {
				settings = clusters.Items[i].Status.Settings
			}
		}

		releases := &metav1.PartialObjectMetadataList{}
		releases.SetGroupVersionKind(releaseKind.GroupVersionKind)
		// Without Flux, or the right to see it, the plan only warns of the HelmReleases that it cannot find.
		if err := kube.List(ctx, releases, client.InNamespace(namespace)); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return live, settings, fmt.Errorf("list HelmReleases: %w", err)
		}
		live.HelmReleases = append(live.HelmReleases, releases.Items...)
	}
	return live, settings, nil
}

func (o *planOptions) write(env *environment, p *plan.Plan) error {
	switch {
	case o.out.isData():
		return o.out.writeData(env.Out, p.Document())
	case o.out.format == formatMermaid:
		return errors.Join(p.WriteMermaid(env.Out), writeProblems(env.Err, p.Problems))
	}
	if err := errors.Join(p.WriteTable(env.Out, env.terminal()), writeProblems(env.Out, p.Problems)); err != nil {
		return err
	}
	_, err := fmt.Fprintf(env.Out, "%s on %s: %s, %s\n",
		console.Count(p.AppCount(), "App"), console.Count(len(p.Clusters), "cluster"),
		console.Count(p.Problems.Count(manifest.Error), "error"), console.Count(p.Problems.Count(manifest.Warning), "warning"))
	return err
}
