package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// epoch dates every file inside an archive, so that the same source gives the same bytes.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

var (
	platformPattern   = regexp.MustCompile(`^([a-z0-9]+)/([a-z0-9]+)$`)
	repositoryPattern = regexp.MustCompile(`^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*$`)
	repositoryValue   = regexp.MustCompile(`(?m)^(  repository: ).*$`)
)

type platform struct{ os, arch string }

func (p platform) binary() string {
	name := "strata-" + p.os + "-" + p.arch
	if p.os == "windows" {
		return name + ".exe"
	}
	return name
}

// dist is one run of `make dist`.
type dist struct {
	version    string
	repository string
	platforms  []platform
	out        string
}

func newDist(version, repository, platforms, out string) (*dist, error) {
	d := &dist{version: strings.TrimPrefix(version, "v"), repository: repository, out: out}
	if _, err := semver.StrictNewVersion(d.version); err != nil {
		return nil, fmt.Errorf("VERSION %q is not a semantic version such as 1.2.3", version)
	}
	if !repositoryPattern.MatchString(repository) {
		return nil, fmt.Errorf("IMAGE %q is not a repository such as registry.example.com/strata; the tag comes from VERSION", repository)
	}
	for pair := range strings.FieldsSeq(strings.ReplaceAll(platforms, ",", " ")) {
		match := platformPattern.FindStringSubmatch(pair)
		if match == nil {
			return nil, fmt.Errorf("PLATFORMS holds %q, which is not OS/ARCH such as linux/amd64", pair)
		}
		if p := (platform{match[1], match[2]}); !slices.Contains(d.platforms, p) {
			d.platforms = append(d.platforms, p)
		}
	}
	if len(d.platforms) == 0 {
		return nil, errors.New("PLATFORMS is empty")
	}
	if out == "" {
		return nil, errors.New("DIST is empty")
	}
	return d, nil
}

func (d *dist) build(ctx context.Context) error {
	stale, err := staleFiles(ctx, ".")
	if err != nil {
		return err
	}
	if len(stale) > 0 {
		slices.Sort(stale)
		return fmt.Errorf("run `make manifests`; these are out of date: %s", strings.Join(stale, ", "))
	}

	written, err := d.writeManifests(ctx)
	if err != nil {
		return err
	}
	var linux []imageBinary
	for _, p := range d.platforms {
		if err := d.compile(ctx, p); err != nil {
			return err
		}
		written = append(written, p.binary())
		if p.os == "linux" {
			linux = append(linux, imageBinary{arch: p.arch, path: filepath.Join(d.out, p.binary())})
		}
	}
	if len(linux) > 0 {
		const name = "strata-image.tar"
		if err := writeImage(filepath.Join(d.out, name), d.repository, d.version, linux); err != nil {
			return err
		}
		written = append(written, name)
	}
	return d.writeChecksums(written)
}

// writeManifests writes the packaged chart and the plain manifests, and returns their names.
func (d *dist) writeManifests(ctx context.Context) ([]string, error) {
	ch, err := d.chart(".")
	if err != nil {
		return nil, err
	}
	install, err := installYAML(ctx, ".", ch)
	if err != nil {
		return nil, err
	}
	policies, err := policiesYAML(".")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(
		writeFile(filepath.Join(d.out, "install.yaml"), install),
		writeFile(filepath.Join(d.out, "policies.yaml"), policies),
	); err != nil {
		return nil, err
	}
	packaged, err := chartutil.Save(ch, d.out)
	if err != nil {
		return nil, err
	}
	return []string{"install.yaml", "policies.yaml", filepath.Base(packaged)}, nil
}

// chart loads the chart, with this build's version and image as its defaults.
func (d *dist) chart(root string) (*chart.Chart, error) {
	ch, err := loader.LoadDir(filepath.Join(root, chartDir))
	if err != nil {
		return nil, err
	}
	ch.Metadata.Version, ch.Metadata.AppVersion = d.version, d.version
	for _, file := range ch.Raw {
		if file.Name != chartutil.ValuesfileName {
			continue
		}
		// Edited as text, to keep the comments that `helm show values` prints.
		file.Data = repositoryValue.ReplaceAll(file.Data, []byte("${1}"+d.repository))
		if ch.Values, err = loader.LoadValues(bytes.NewReader(file.Data)); err != nil {
			return nil, err
		}
	}
	ch.StampModTimes(epoch)
	return ch, nil
}

func (d *dist) compile(ctx context.Context, p platform) error {
	fmt.Printf("building %s/%s\n", p.os, p.arch)
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", //nolint:gosec // newDist has checked the arguments.
		"-ldflags", "-s -w -X strata.dev/strata/pkg/cli.version="+d.version,
		"-o", filepath.Join(d.out, p.binary()), "./cmd/strata")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("building %s/%s: %w", p.os, p.arch, err)
	}
	return nil
}

func (d *dist) writeChecksums(names []string) error {
	slices.Sort(names)
	var sums []byte
	for _, name := range names {
		data, err := readFile(d.out, name)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
		fmt.Println("wrote", filepath.Join(d.out, name))
	}
	return writeFile(filepath.Join(d.out, "SHA256SUMS"), sums)
}
