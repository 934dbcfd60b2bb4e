package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker: -ldflags "-X strata.dev/strata/pkg/cli.version=v1.2.3".
var version string

// Version returns the version that the binary was linked with, else the one that Go recorded for its module.
func Version() string { return currentBuild().Version }

// build describes the running binary.
type build struct {
	Version   string `json:"version"`
	Commit    string `json:"commit,omitempty"`
	GoVersion string `json:"goVersion"`
	Platform  string `json:"platform"`
}

func currentBuild() build {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	return describeBuild(version, info)
}

func describeBuild(linked string, info *debug.BuildInfo) build {
	b := build{Version: linked, GoVersion: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if b.Version == "" && info.Main.Version != "(devel)" {
		b.Version = info.Main.Version
	}
	b.Version = cmp.Or(b.Version, "devel")
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.Commit = setting.Value
		}
	}
	return b
}

func newVersionCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the version of this binary",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	out := addOutputFlag(cmd, formatText)
	cmd.RunE = func(*cobra.Command, []string) error {
		b := currentBuild()
		if out.isData() {
			return out.writeData(env.Out, b)
		}
		_, err := fmt.Fprintf(env.Out, "strata %s (%s, %s)\n", b.Version, b.GoVersion, b.Platform)
		return err
	}
	return cmd
}
