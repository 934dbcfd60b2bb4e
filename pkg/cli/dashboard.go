package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"strata.dev/strata/internal/dashboard"
)

func newDashboardCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Serve the read-only web view",
		Long: `Serve the read-only web view.

By default it reads with your kubeconfig, and so listens on loopback only. With --forward-token it drops its own
credentials and reads with each viewer's bearer token; put TLS in front of it.`,
		Args: cobra.NoArgs,
	}
	listen := cmd.Flags().String("listen", "127.0.0.1:8484", "the address to listen on")
	forward := cmd.Flags().Bool("forward-token", false, "read with each viewer's bearer token, and allow any --listen address")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch host, _, err := net.SplitHostPort(*listen); {
		case err != nil:
			return usagef("--listen takes HOST:PORT: %w", err)
		case !*forward && !dashboard.IsLoopback(host):
			return usagef("--listen=%s would lend your kubeconfig to the network: use 127.0.0.1, or add --forward-token", *listen)
		}
		options, err := env.dashboardOptions(*forward)
		if err != nil {
			return err
		}
		return env.serve(cmd.Context(), *listen, dashboard.New(cmd.Context(), options))
	}
	return cmd
}

func (e *environment) dashboardOptions(forward bool) (options dashboard.Options, err error) {
	if options.Config, err = e.restConfig(); err != nil {
		return options, err
	}
	// The server's own namespace and kubeconfig mean nothing to its viewers.
	if options.ForwardToken = forward; !forward {
		options.Shell = e.shell()
		options.Namespace, err = e.currentNamespace()
	}
	return options, err
}

func (e *environment) serve(ctx context.Context, address string, handler http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	// There is nothing to drain: every response is tiny or endless, and the page reconnects.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_, _ = fmt.Fprintf(e.Out, "The dashboard is at http://%s\n", listener.Addr())
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("serve the dashboard: %w", err)
	}
	return nil
}
