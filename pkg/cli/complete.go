package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/internal/kube"
)

// completionTimeout keeps a cluster that does not answer from freezing the shell.
const completionTimeout = 5 * time.Second

// completeFlag fails only for a flag that does not exist, which any test of the command line shows.
func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	utilruntime.Must(cmd.RegisterFlagCompletionFunc(flag, complete))
}

// completeApps is the ValidArgsFunction of a command that takes one App.
func (e *environment) completeApps(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return e.completeArgument(cmd.Context(), appKind, args, prefix), cobra.ShellCompDirectiveNoFileComp
}

// completeClusters is the ValidArgsFunction of a command that takes one cluster.
func (e *environment) completeClusters(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return e.completeArgument(cmd.Context(), clusterKind, args, prefix), cobra.ShellCompDirectiveNoFileComp
}

func (e *environment) completeArgument(ctx context.Context, k kind, args []string, prefix string) []string {
	namespace, err := e.listNamespace()
	if err != nil || len(args) > 0 {
		return nil
	}
	qualifier := ""
	if before, _, qualified := strings.Cut(prefix, "/"); qualified {
		namespace, qualifier = before, before+"/"
	}
	names := e.names(ctx, k.GroupVersionKind, namespace)
	for i := range names {
		names[i] = qualifier + names[i]
	}
	return withPrefix(names, prefix)
}

func (e *environment) completeNamespaces(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	names := e.names(cmd.Context(), corev1.SchemeGroupVersion.WithKind("Namespace"), "")
	return withPrefix(names, prefix), cobra.ShellCompDirectiveNoFileComp
}

func (e *environment) completeContexts(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	config, err := kube.Kubeconfig(e.kubeconfig, e.context).RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return withPrefix(slices.Collect(maps.Keys(config.Contexts)), prefix), cobra.ShellCompDirectiveNoFileComp
}

// names returns nothing on an error: a shell has nowhere to show one.
func (e *environment) names(ctx context.Context, kind schema.GroupVersionKind, namespace string) []string {
	c, err := e.client()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return nil
	}
	names := make([]string, len(list.Items))
	for i := range list.Items {
		names[i] = list.Items[i].Name
	}
	return names
}

func withPrefix(names []string, prefix string) []string {
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	slices.Sort(names)
	return slices.Compact(names)
}
