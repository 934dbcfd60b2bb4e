package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/manifest"
)

// files is the -f flag.
type files struct {
	paths []string
	// optional, unless it is nil, is a flag with which no file need be named.
	optional *bool
}

// addFilesFlag also takes paths as arguments, which is where a shell puts the rest of -f *.yaml.
func addFilesFlag(cmd *cobra.Command) *files {
	f := &files{}
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, "a file, a folder (built if it has a kustomization, else searched) or - for standard input; repeatable")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if f.paths = slices.Concat(f.paths, args); len(f.paths) == 0 && !ptr.Deref(f.optional, false) {
			return errors.New("name the files or folders to read with -f, or pass -f - for standard input")
		}
		return nil
	}
	return f
}

// read gives objects that name no namespace the given one.
func (f *files) read(ctx context.Context, env *environment, namespace string) (*manifest.Set, error) {
	var set *manifest.Set
	done := make(chan error, 1)
	// Reading a terminal or a pipe cannot be cancelled, and the first interrupt only cancels the context.
	go func() {
		var err error
		set, err = manifest.Read(f.paths, env.In, namespace)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return nil, usageError{err}
		}
		return set, nil
	}
}

// writeProblems writes one line each, in the form that editors and CI systems turn into links.
func writeProblems(w io.Writer, problems manifest.Problems) error {
	terminal := console.Detect(w)
	var b strings.Builder
	for _, p := range problems {
		style := console.Yellow
		if p.Severity == manifest.Error {
			style = console.Red
		}
		if p.Position.File != "" {
			b.WriteString(console.Line(p.Position.String()) + ": ")
		}
		fmt.Fprintf(&b, "%s %s\n", terminal.Paint(style, string(p.Severity)+":"), console.Line(p.Message))
	}
	_, err := io.WriteString(w, b.String())
	return err
}
