package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"strata.dev/strata/integration/internal/process"
	"strata.dev/strata/integration/localcluster"
)

// Controller is `strata controller` as a process of its own. It can be started again after it has ended.
// Change its fields only while it is not running.
type Controller struct {
	// Binary, Args, Dir and Env say what is run. Env is added to this process's environment.
	Binary string
	Args   []string
	Dir    string
	Env    []string
	// LogPath collects the output of all its runs.
	LogPath string
	// Process is the latest run.
	Process *process.Process

	probeAddress, metricsAddress, pprofAddress string
}

// NewController prepares the shared binary to run as the cluster's administrator, in StrataNamespace.
// Each flag has the form --name=value, and replaces a default of the same name.
func NewController(cluster *localcluster.Cluster, flags ...string) (*Controller, error) {
	path, err := Binary()
	if err != nil {
		return nil, err
	}
	log, err := os.CreateTemp(cluster.Dir, "strata-*.log")
	if err != nil {
		return nil, fmt.Errorf("creating the controller's log: %w", err)
	}
	c := &Controller{
		Binary:  path,
		Args:    []string{"controller", "--kubeconfig=" + cluster.KubeconfigPath, "--namespace=" + StrataNamespace},
		Dir:     cluster.Dir,
		LogPath: log.Name(),
	}
	c.SetFlags(flags...)
	return c, log.Close()
}

// SetFlags adds flags of the form --name=value to Args, in place of those of the same name.
func (c *Controller) SetFlags(flags ...string) {
	for _, flag := range flags {
		name, _, _ := strings.Cut(flag, "=")
		c.Args = slices.DeleteFunc(c.Args, func(arg string) bool { return arg == name || strings.HasPrefix(arg, name+"=") })
		c.Args = append(c.Args, flag)
	}
}

// Launch starts the process, with its probes, metrics and profiles on free ports of loopback, and returns at once.
func (c *Controller) Launch() (err error) {
	for name, address := range map[string]*string{"health-probe": &c.probeAddress, "metrics": &c.metricsAddress, "pprof": &c.pprofAddress} {
		if *address, err = process.FreeAddress(); err != nil {
			return err
		}
		c.SetFlags("--" + name + "-bind-address=" + *address)
	}

	log, err := os.OpenFile(c.LogPath, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return fmt.Errorf("opening the controller's log: %w", err)
	}
	cmd := exec.Command(c.Binary, c.Args...) //nolint:noctx // Running the binary is the point, until Stop or Kill.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, append(os.Environ(), c.Env...), log, log
	c.Process, err = process.Start(cmd)
	return errors.Join(err, log.Close())
}

// Start launches the process and waits until its readiness probe passes.
func (c *Controller) Start(ctx context.Context) error {
	if err := c.Launch(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for {
		_, err := fetch(ctx, "http://"+c.probeAddress+"/readyz")
		if err == nil {
			return nil
		}
		select {
		case <-c.Process.Done():
			return fmt.Errorf("the controller ended with %s:\n%s", c.Process.State(), c.Log())
		case <-ctx.Done():
			c.Kill()
			return fmt.Errorf("the controller did not turn ready: %w\n%s", err, c.Log())
		case <-time.After(pollInterval):
		}
	}
}

// Stop sends SIGTERM, and returns an error unless the controller then exits with 0.
func (c *Controller) Stop() error {
	if err := c.Process.Stop(); err != nil {
		return fmt.Errorf("stopping the controller: %w", err)
	}
	return nil
}

// Kill sends SIGKILL, if the controller runs, and waits until it has gone.
func (c *Controller) Kill() {
	if c.Process != nil {
		c.Process.Kill()
	}
}

// Freeze stops the process where it is, as a paused container or a starved node would, until Thaw.
func (c *Controller) Freeze() { c.Process.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (c *Controller) Thaw() { c.Process.Signal(syscall.SIGCONT) }

// Log returns the output of all runs so far.
func (c *Controller) Log() string {
	log, err := os.ReadFile(c.LogPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Metrics returns a scrape, in Prometheus' text format.
func (c *Controller) Metrics(ctx context.Context) (string, error) {
	return fetch(ctx, "http://"+c.metricsAddress+"/metrics")
}

// Profile returns what the process serves under /debug/pprof/ with that name and query.
func (c *Controller) Profile(ctx context.Context, name string) (string, error) {
	return fetch(ctx, "http://"+c.pprofAddress+"/debug/pprof/"+name)
}

// crash returns the first report of a panic or a data race in the log, or "".
func (c *Controller) crash() string {
	const limit = 8000
	log := "\n" + c.Log()
	for _, sign := range []string{"\npanic: ", "\nfatal error: ", "WARNING: DATA RACE", "Observed a panic"} {
		if at := strings.Index(log, sign); at >= 0 {
			return log[at:min(at+limit, len(log))]
		}
	}
	return ""
}

func fetch(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %s", url, response.Status, body)
	}
	return string(body), err
}
