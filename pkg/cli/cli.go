// Package cli is Strata's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"strata.dev/strata/internal/console"
)

// The exit statuses.
const (
	exitFine    = 0
	exitProblem = 1
	exitUsage   = 2
)

// The names under which kubectl looks for the plugin and for its completions.
const (
	pluginName    = "kubectl-strata"
	completerName = "kubectl_complete-strata"
)

// Streams are a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// errReported ends a command with status 1 and no further words: its output has already named the problem.
var errReported = errors.New("a problem was found")

// usageError ends a command with status 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Run runs a command line and returns its exit status: 0 fine, 1 a problem was found, 2 bad usage.
// As in os.Args, args[0] is the program's name.
//
// The standalone commands are offered beside the built-in ones, and take only the flags that they declare.
// An error from before their RunE, such as PreRunE's, is bad usage.
func Run(ctx context.Context, args []string, streams Streams, standalone ...*cobra.Command) int {
	program := "strata"
	if len(args) > 0 {
		program, args = strings.TrimSuffix(filepath.Base(args[0]), ".exe"), args[1:]
	}
	root := newRoot(&environment{Streams: streams, plugin: program == pluginName})
	for _, cmd := range standalone {
		isolate(cmd, root.PersistentFlags())
		root.AddCommand(cmd)
	}
	if program == pluginName || program == completerName {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl strata"}
	}
	if program == completerName {
		args = slices.Concat([]string{cobra.ShellCompRequestCmd}, args)
	}
	// Given nil, cobra would read os.Args.
	root.SetArgs(append([]string{}, args...))

	started := false
	onStart(root, func() { started = true })
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitFine
	case errors.Is(err, errReported):
		return exitProblem
	}
	_, _ = fmt.Fprintln(streams.Err, "error:", console.Text(strings.TrimSpace(err.Error())))
	if started && !errors.As(err, &usageError{}) {
		return exitProblem
	}
	_, _ = fmt.Fprintf(streams.Err, "See '%s --help'.\n", cmd.CommandPath())
	return exitUsage
}

func newRoot(env *environment) *cobra.Command {
	root := &cobra.Command{
		Use:   "strata",
		Short: "Deploy Helm apps to Kubernetes clusters in layers",
		Long: `Strata deploys Helm apps to Kubernetes clusters in layers.

Exit status: 0 fine, 1 a problem was found, 2 bad usage.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(env.In)
	root.SetOut(env.Out)
	root.SetErr(env.Err)
	env.addFlags(root)
	root.AddCommand(
		newStatusCommand(env),
		newWhyCommand(env),
		newWaitCommand(env),
		newVersionsCommand(env),
		newDashboardCommand(env),
		newApproveCommand(env),
		newOverrideCommand(env),
		newRedeployCommand(env),
		newDiffCommand(env),
		newValuesCommand(env),
		newPauseCommand(env),
		newResumeCommand(env),
		newOpenGatesCommand(env),
		newPlanCommand(env),
		newImportCommand(env),
		newVersionCommand(env),
	)
	return root
}

// onStart calls back when a command's own work begins. Cobra does not type its errors, and this is what tells
// a bad command line from a failed command.
func onStart(cmd *cobra.Command, callback func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			callback()
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		onStart(child, callback)
	}
}

// isolate makes a command refuse the inherited flags that it does not declare itself. One that
// accepted such a flag and ignored it would act on other objects than the user meant.
func isolate(cmd *cobra.Command, inherited *pflag.FlagSet) {
	inherited.VisitAll(func(flag *pflag.Flag) {
		if cmd.Flag(flag.Name) == nil {
			cmd.Flags().AddFlag(&pflag.Flag{Name: flag.Name, NoOptDefVal: flag.NoOptDefVal, Hidden: true, Value: refusedFlag{}})
		}
	})
}

type refusedFlag struct{}

func (refusedFlag) String() string   { return "" }
func (refusedFlag) Type() string     { return "string" }
func (refusedFlag) Set(string) error { return errors.New("this command does not take that flag") }

// oneArgument is cobra.ExactArgs(1) with an error that says what the argument is.
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return fmt.Errorf("%s takes the name of one %s", cmd.Name(), what)
		}
		return nil
	}
}
