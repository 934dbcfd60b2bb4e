// Package browser drives one page of headless Chromium.
//
// It speaks the few DevTools commands that the tests need over a pipe. That opens no port, and spares every test
// run the compilation of the whole protocol.
package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"strata.dev/strata/integration/internal/process"
)

// ErrNotInstalled says that no Chromium is on the PATH.
var ErrNotInstalled = errors.New("none of chromium, chromium-browser and google-chrome is on the PATH")

// patience is how long a command may take.
const patience = 2 * time.Minute

// Page is a browser with one tab. It is not safe for concurrent use.
type Page struct {
	process    *process.Process
	in, out    *os.File
	replies    *bufio.Reader
	session    string
	lastID     int
	complaints []string
}

// Open starts a browser that keeps its profile in the given folder.
func Open(profile string) (*Page, error) {
	cmd, err := command(profile)
	if err != nil {
		return nil, err
	}
	commands, in, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("making a pipe: %w", err)
	}
	out, replies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making a pipe: %w", err), commands.Close(), in.Close())
	}
	cmd.ExtraFiles = []*os.File{commands, replies}
	p := &Page{in: in, out: out, replies: bufio.NewReader(out)}
	p.process, err = process.Start(cmd)
	if err := errors.Join(err, commands.Close(), replies.Close()); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	if err := p.attach(); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func command(profile string) (*exec.Cmd, error) {
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--window-size=1280,900", "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return exec.CommandContext(context.Background(), path, args...), nil
		}
	}
	return nil, ErrNotInstalled
}

type params map[string]any

func (p *Page) attach() error {
	var ids struct{ TargetID, SessionID string }
	if err := p.call("Target.createTarget", params{"url": "about:blank"}, &ids); err != nil {
		return err
	}
	if err := p.call("Target.attachToTarget", params{"targetId": ids.TargetID, "flatten": true}, &ids); err != nil {
		return err
	}
	p.session = ids.SessionID
	return errors.Join(p.call("Log.enable", nil, nil), p.call("Runtime.enable", nil, nil),
		p.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil))
}

// Close ends the browser, and waits until it has let go of its profile.
func (p *Page) Close() {
	// Chromium quits when its pipe closes.
	_ = p.in.Close()
	select {
	case <-p.process.Done():
	case <-time.After(patience):
		p.process.Kill()
	}
	_ = p.out.Close()
}

// Go opens a URL.
func (p *Page) Go(url string) error { return p.call("Page.navigate", params{"url": url}, nil) }

// Eval returns the value of a JavaScript expression, as a string.
func (p *Page) Eval(expression string) (string, error) {
	var reply struct {
		Result           struct{ Value, Description string }
		ExceptionDetails *struct{}
	}
	if err := p.call("Runtime.evaluate", params{"expression": "String(" + expression + ")", "returnByValue": true}, &reply); err != nil {
		return "", err
	}
	if reply.ExceptionDetails != nil {
		return "", fmt.Errorf("evaluating %s: %s", expression, reply.Result.Description)
	}
	return reply.Result.Value, nil
}

// Text returns what the page shows.
func (p *Page) Text() (string, error) { return p.Eval("document.body.innerText") }

// Press presses keys: characters, or Enter, Tab, Escape or ArrowDown.
func (p *Page) Press(keys ...string) error {
	for _, key := range keys {
		event := params{"type": "keyDown", "key": key}
		if code, named := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "ArrowDown": 40}[key]; !named {
			event["text"] = key
		} else if event["windowsVirtualKeyCode"] = code; key == "Enter" {
			event["text"] = "\r"
		}
		if err := p.call("Input.dispatchKeyEvent", event, nil); err != nil {
			return err
		}
		if err := p.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key}, nil); err != nil {
			return err
		}
	}
	return nil
}

// Paste puts text where the focus is.
func (p *Page) Paste(text string) error { return p.call("Input.insertText", params{"text": text}, nil) }

// PreferScheme has the system ask for the "light" or the "dark" colour scheme.
func (p *Page) PreferScheme(scheme string) error {
	return p.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// Complaints returns the uncaught exceptions and the breaches of the content policy so far.
func (p *Page) Complaints() []string { return slices.Clone(p.complaints) }

func (p *Page) call(method string, arguments params, result any) error {
	p.lastID++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{p.lastID, p.session, method, arguments})
	if err == nil {
		_, err = p.in.Write(append(request, 0))
	}
	if err == nil {
		err = p.await(result)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// await reads up to the reply to the last command, noting the events on the way.
func (p *Page) await(result any) error {
	if err := p.out.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	for {
		text, err := p.replies.ReadBytes(0)
		if err != nil {
			return err
		}
		var message struct {
			ID     int
			Method string
			Params struct{ Entry struct{ Source string } }
			Result json.RawMessage
			Error  *struct{ Message string }
		}
		if err := json.Unmarshal(text[:len(text)-1], &message); err != nil {
			return err
		}
		switch {
		case message.Method == "Runtime.exceptionThrown", message.Params.Entry.Source == "security":
			p.complaints = append(p.complaints, string(text))
		case message.ID != p.lastID:
		case message.Error != nil:
			return errors.New(message.Error.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(message.Result, result)
		}
	}
}
