// Command strata is Strata's controller and its command line. Named kubectl-strata, it is a kubectl plugin.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	// Kubeconfigs that use OIDC work as they do with kubectl.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"

	"strata.dev/strata/controllers/command"
	"strata.dev/strata/pkg/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a graceful end. The second one kills.
	context.AfterFunc(ctx, stop)
	streams := cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	os.Exit(cli.Run(ctx, os.Args, streams, command.New()))
}
