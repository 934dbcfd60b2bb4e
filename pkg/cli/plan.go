package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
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
		Long: `Show the layers that some Apps, AppSets, HelmReleases and policies produce, and their problems. It runs the real
scheduler over a first install of each cluster. It changes nothing, and without --live it needs
no cluster.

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
	if live.Fleet, err = readFleet(ctx, env, kube, set); err != nil {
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
	for _, release := range set.HelmReleases {
		namespaces = append(namespaces, release.Namespace)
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

		if err := readFlux(ctx, kube, namespace, &live); err != nil {
			return live, settings, err
		}
	}
	labelled := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}}
	if err := kube.List(ctx, labelled, client.MatchingLabels{ordered.NamespaceLabel: "true"}); err != nil && !apierrors.IsForbidden(err) {
		return live, settings, fmt.Errorf("list Namespaces: %w", err)
	}
	for i := range labelled.Items {
		live.OrderedNamespaces = append(live.OrderedNamespaces, labelled.Items[i].Name)
	}
	return live, settings, nil
}

// readFlux needs neither Flux nor the right to see it. The plan then warns of the HelmReleases that it cannot find.
func readFlux(ctx context.Context, kube client.Reader, namespace string, live *plan.Live) error {
	for _, list := range []client.ObjectList{&helmv2.HelmReleaseList{}, &sourcev1.OCIRepositoryList{}, &sourcev1.HelmChartList{}} {
		if err := kube.List(ctx, list, client.InNamespace(namespace)); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return fmt.Errorf("list Flux's objects: %w", err)
		}
		_ = meta.EachListItem(list, func(item runtime.Object) error { // It fails only on what is no list.
			hr, ok := item.(*helmv2.HelmRelease)
			if !ok {
				live.Sources = append(live.Sources, item.(client.Object))
			} else if live.HelmReleases = append(live.HelmReleases, *hr); (ordered.Release{HelmRelease: hr}).SeemsOrdered() {
				live.OrderedNamespaces = append(live.OrderedNamespaces, hr.Namespace)
			}
			return nil
		})
	}
	return nil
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
	members := console.Count(p.Count(member.App), "App")
	if n := p.Count(member.HelmRelease); n > 0 {
		members += " and " + console.Count(n, "HelmRelease")
	}
	_, err := fmt.Fprintf(env.Out, "%s on %s: %s, %s\n", members, console.Count(len(p.Clusters), "cluster"),
		console.Count(p.Problems.Count(manifest.Error), "error"), console.Count(p.Problems.Count(manifest.Warning), "warning"))
	return err
}
