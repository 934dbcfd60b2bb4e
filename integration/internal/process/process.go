// Package process runs programs for tests and the demo, and sees to it that they never outlive their parent.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// stopTimeout is how long a program has to honour SIGTERM.
const stopTimeout = time.Minute

// Process is a running program.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Start starts the command in a process group of its own, so that a Ctrl-C reaches only the parent.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	cancel, err := AtExit(`kill -9 "$1"`, strconv.Itoa(cmd.Process.Pid))
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		cancel()
		close(p.done)
	}()
	return p, nil
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the program to end. The error is nil if it exited with 0.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// State waits for the program to end, and returns its exit status and use of resources.
func (p *Process) State() *os.ProcessState {
	<-p.done
	return p.cmd.ProcessState
}

// Signal sends a signal, unless the program has ended.
func (p *Process) Signal(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal) // Fails only if the program has ended.
}

// Kill ends the program as a crash would.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Stop asks the program to end, and returns an error unless it exits with 0 in good time.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
		return p.err
	case <-time.After(stopTimeout):
		p.Kill()
		return fmt.Errorf("%s was still running %s after SIGTERM", p.cmd.Path, stopTimeout)
	}
}

// AtExit has a shell run the script when this process ends, be it by a panic, a test's timeout or SIGKILL.
//
// The shell waits on a pipe that only this process holds open. Unlike a parent-death signal, that works on
// macOS too, and does not fire when the Go runtime retires the thread that forked.
func AtExit(script string, args ...string) (cancel func(), err error) {
	//nolint:noctx // The callers' scripts are constants, and the shell must outlive every context.
	shell := exec.Command("/bin/sh", append([]string{"-c", "read -r cancelled && exit; " + script, "sh"}, args...)...)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := shell.StdinPipe()
	if err != nil {
		return nil, fmt.Errorf("opening a pipe to the clean-up shell: %w", err)
	}
	if err := shell.Start(); err != nil {
		return nil, fmt.Errorf("starting the clean-up shell: %w", err)
	}
	ended := make(chan struct{})
	// Waiting also keeps the pipe from being closed by the garbage collector if cancel is dropped.
	go func() {
		_ = shell.Wait()
		close(ended)
	}()
	return func() {
		_, _ = io.WriteString(pipe, "\n") // Fails only if the shell has gone already.
		<-ended
	}, nil
}
