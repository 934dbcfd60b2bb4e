// Package command is the "strata controller" command.
package command

import (
	"errors"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"strata.dev/strata/controllers"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/ordered"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// flags are the command's flags.
type flags struct {
	controllers.Options
	kubeconfig   string
	context      string
	components   []string
	renderMemory resource.QuantityValue
	logLevel     string
	logFormat    string
}

// New returns the command. It checks its flags in PreRunE, so an error from there is bad usage.
func New() *cobra.Command {
	f := &flags{Options: controllers.DefaultOptions()}
	cmd := &cobra.Command{
		Use:               "controller",
		Short:             "Run the controller",
		Long:              "Run the scheduler, which decides what may be deployed, and the deployer, which deploys it.",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE:           f.complete,
		RunE:              f.run,
	}
	f.declare(cmd.Flags())
	return cmd
}

func (f *flags) declare(set *pflag.FlagSet) {
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "path to the kubeconfig file (default: $KUBECONFIG, ~/.kube/config, else the Pod's service account)")
	set.StringVar(&f.context, "context", "", "the kubeconfig context to use (default: the current one)")
	set.StringVarP(&f.Namespace, "namespace", "n", f.Namespace, "Strata's own namespace; in a Pod, the default is the Pod's")
	set.StringVar((*string)(&f.Backend), "backend", string(f.Backend), "the backend of Apps that name none: helm or flux")
	set.DurationVar(&f.Settle, "settle", f.Settle, "how long a cluster's Apps, inputs and policies must be unchanged before a change is admitted")
	set.StringSliceVar(&f.TrustedNamespaces, "trusted-namespaces", nil, "globs of the namespaces whose Apps act with Strata's rights (default: Strata's own)")
	set.DurationVar(&f.CatalogInterval, "catalog-interval", f.CatalogInterval, "how often version ranges are resolved again")
	set.DurationVar(&f.DriftInterval, "drift-interval", f.DriftInterval, "how often the objects of Apps with drift: Warn or Correct are compared with their manifests")
	set.DurationVar(&f.StallAfter, "stall-after", f.StallAfter, "how long a layer may hold something before its cluster is Stalled")
	set.DurationVar(&f.RenderTimeout, "render-timeout", f.RenderTimeout, "how long rendering a chart may take")
	f.renderMemory.Quantity = *resource.NewQuantity(f.RenderMemory, resource.BinarySI)
	set.Var(&f.renderMemory, "render-memory", "how much memory rendering a chart may take; leave 512Mi beside it in the Pod's limit")
	set.BoolVar(&f.AdoptOnly, "adopt-only", false, "report how releases differ from their Apps, and change none")
	set.BoolVar(&f.OrderHelmReleases, "order-helmreleases", false, "order the Flux HelmReleases of namespaces labelled "+ordered.NamespaceLabel+"=true too")
	set.StringVar(&f.AppSelector, "app-selector", "", "a label selector; other Apps are ignored")
	set.StringSliceVar(&f.WatchNamespaces, "watch-namespaces", nil, "read only these namespaces and Strata's own (default: all)")
	set.StringSliceVar(&f.components, "components", []string{string(controllers.Scheduler), string(controllers.Deployer)}, "the parts to run")
	set.StringVar(&f.Shard, "shard", "", "deploy the Apps labelled sharding.fluxcd.io/key with this value (default: the unlabelled ones)")
	set.BoolVar(&f.LeaderElect, "leader-elect", false, "run each component only while it holds its lease")
	set.StringVar(&f.MetricsBindAddress, "metrics-bind-address", f.MetricsBindAddress, "where to serve /metrics; 0 turns it off")
	set.StringVar(&f.HealthProbeBindAddress, "health-probe-bind-address", f.HealthProbeBindAddress, "where to serve /healthz and /readyz; 0 turns them off")
	set.StringVar(&f.logLevel, "log-level", "info", "debug, info, warn or error")
	set.StringVar(&f.logFormat, "log-format", formatJSON, "json or console")

	set.DurationVar(&f.LeaseDuration, "leader-elect-lease-duration", f.LeaseDuration, "how long a standby waits for a leader that has died")
	set.StringVar(&f.PprofBindAddress, "pprof-bind-address", f.PprofBindAddress, "where to serve /debug/pprof; 0 turns it off")
	set.Lookup("leader-elect-lease-duration").Hidden = true
	set.Lookup("pprof-bind-address").Hidden = true
}

func (f *flags) complete(cmd *cobra.Command, _ []string) error {
	// A kubeconfig's namespace is not used: it is mostly "default", which would thereby become trusted.
	if own, err := os.ReadFile(podNamespaceFile); err == nil && !cmd.Flags().Changed("namespace") {
		f.Namespace = strings.TrimSpace(string(own))
	}
	f.Components, f.RenderMemory = nil, f.renderMemory.Value()
	for _, component := range f.components {
		f.Components = append(f.Components, controllers.Component(component))
	}
	var err error
	f.Logger, err = newLogger(cmd.ErrOrStderr(), f.logLevel, f.logFormat)
	return errors.Join(err, f.Validate())
}

func (f *flags) run(cmd *cobra.Command, _ []string) error {
	routeLibraries(f.Logger)
	// The controller mostly waits for API servers, and memory is what its Pod is short of.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	restConfig, err := kube.Config(f.kubeconfig, f.context)
	if err != nil {
		return err
	}
	restConfig.UserAgent = "strata"
	f.Logger.Info("Starting", "server", restConfig.Host, "namespace", f.Namespace, "components", f.components, "shard", f.Shard)
	return controllers.Run(cmd.Context(), restConfig, f.Options)
}
