// Release builds what Strata ships. The Makefile runs it in the repository's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	if len(args) == 1 && args[0] == "manifests" {
		return writeManifests(ctx, ".")
	}
	if len(args) == 0 || args[0] != "dist" {
		return errors.New("usage: release manifests | release dist [flags]")
	}

	flags := flag.NewFlagSet("dist", flag.ContinueOnError)
	version := flags.String("version", "", "the semantic version to build")
	image := flags.String("image", "", "the image repository, without a tag")
	platforms := flags.String("platforms", "", "OS/ARCH pairs, separated by spaces or commas")
	out := flags.String("out", "", "the directory to write to")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	d, err := newDist(*version, *image, *platforms, *out)
	if err != nil {
		return err
	}
	return d.build(ctx)
}
