package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"strata.dev/strata/integration/internal/process"
	"strata.dev/strata/integration/localcluster"
)

// BinaryVariable is the environment variable that names a strata binary to use in place of building one.
const BinaryVariable = "STRATA_BINARY"

// Binary returns the path of the strata binary: $STRATA_BINARY, or else bin/strata, brought up to date.
func Binary() (string, error) { return binary() }

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv(BinaryVariable); path != "" {
		return filepath.Abs(path)
	}
	root, err := localcluster.RepositoryRoot()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "strata")
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return "", fmt.Errorf("making bin/: %w", err)
	}

	// Test packages run side by side. The first links the binary, and the others find it up to date.
	lock, err := os.Open(filepath.Dir(path))
	if err != nil {
		return "", fmt.Errorf("opening bin/: %w", err)
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("locking bin/: %w", err)
	}
	build := exec.CommandContext(context.Background(), "go", "build", "-o", path, "./cmd/strata")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building strata: %w\n%s", err, output)
	}
	return path, nil
})

// Result is what a command printed, and its exit status.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs a command to its end. An exit status other than 0 is a Result, not an error.
func Run(cmd *exec.Cmd) (Result, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	p, err := process.Start(cmd)
	if err != nil {
		return Result{}, err
	}
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return Result{}, fmt.Errorf("running %s: %w", cmd.Path, err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: p.State().ExitCode()}, nil
}
