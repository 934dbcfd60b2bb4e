package fluxcd

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"strata.dev/strata/integration/localcluster"
)

// generatorInputs matches the lines of go.mod that the CRDs depend on.
var generatorInputs = regexp.MustCompile(`(github\.com/fluxcd/(helm-controller|source-controller|pkg/apis)\S*|sigs\.k8s\.io/controller-tools) v\S+`)

// CRDDir returns a folder with Flux's CRDs. They are generated from its API modules, and kept in the user's cache.
var CRDDir = sync.OnceValues(func() (string, error) {
	root, err := localcluster.RepositoryRoot()
	if err != nil {
		return "", err
	}
	modules, err := os.ReadFile(filepath.Join(root, "go.mod"))
	if err != nil {
		return "", fmt.Errorf("reading Flux's versions: %w", err)
	}
	// Sorted, because go mod tidy moves lines between blocks.
	versions := generatorInputs.FindAllString(string(modules), -1)
	slices.Sort(versions)
	sum := sha256.Sum256([]byte(strings.Join(versions, "\n")))
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	dir := filepath.Join(cache, "strata", "flux-crds-"+hex.EncodeToString(sum[:6]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := generate(root, dir); err != nil {
		return "", fmt.Errorf("generating Flux's CRDs: %w", err)
	}
	return dir, nil
})

// generate fills dir in one step, since test packages run side by side.
func generate(root, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	cmd := exec.CommandContext(context.Background(), "go", "tool", "controller-gen", "crd",
		"paths=github.com/fluxcd/helm-controller/api/v2", "paths=github.com/fluxcd/source-controller/api/v1", "output:crd:dir="+draft)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	if err := os.Rename(draft, dir); err != nil && !os.IsExist(err) {
		return err
	}
	return nil
}

// InstallCRDs installs Flux's CRDs, and waits until they are served.
func InstallCRDs(cluster *localcluster.Cluster) error {
	dir, err := CRDDir()
	if err != nil {
		return err
	}
	options := envtest.CRDInstallOptions{Paths: []string{dir}, ErrorIfPathMissing: true, MaxTime: 3 * time.Minute}
	if _, err := envtest.InstallCRDs(cluster.Config, options); err != nil {
		return fmt.Errorf("installing Flux's CRDs: %w", err)
	}
	return nil
}
