// Package browsertest drives a real Chromium for the tests of the dashboard.
package browsertest

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// timeout is how long a command may take.
const timeout = 2 * time.Minute

// Page is a browser with one tab.
type Page struct {
	tab context.Context

	mu     sync.Mutex
	errors []string
}

// Open starts a browser with a temporary profile, which ends with the test. chromedp talks to it over a pipe, and turns
// off its sandbox only for root. Without Chromium the test is skipped, except in CI.
func Open(t testing.TB) *Page {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	found := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if found < 0 {
		stop := t.Skipf
		if os.Getenv("CI") == "true" {
			stop = t.Fatalf
		}
		stop("none of %v is on the PATH", names)
	}
	// chromedp's defaults include --disable-background-networking and --disable-sync.
	allocator, kill := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(names[found]), chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	tab, _ := chromedp.NewContext(allocator) // It ends with the allocator.
	t.Cleanup(kill)
	p := &Page{tab: tab}
	// The browser lives as long as the context of its first command, so that one cannot have a deadline.
	defer time.AfterFunc(timeout, kill).Stop()
	err := chromedp.Listen(tab, p.record)
	if err == nil {
		err = call(p, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Go opens a URL.
func (p *Page) Go(url string) error {
	_, err := run(p, chromedp.Navigate(url))
	return err
}

// Reload loads the page again.
func (p *Page) Reload() error {
	_, err := run(p, chromedp.Reload())
	return err
}

// Resize sets the size of the window, in CSS pixels.
func (p *Page) Resize(width, height int64) error {
	return call(p, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: width, Height: height, DeviceScaleFactor: 1})
}

// Screenshot returns what the window shows, as a PNG.
func (p *Page) Screenshot() ([]byte, error) { return run(p, chromedp.CaptureScreenshot()) }

// Eval returns the value of a JavaScript expression, as a string.
func (p *Page) Eval(expression string) (string, error) {
	return run(p, chromedp.Evaluate[string]("String("+expression+")"))
}

// Text returns what the page shows.
func (p *Page) Text() (string, error) { return p.Eval("document.body.innerText") }

// Press presses keys: characters, or the constants of chromedp's package kb.
func (p *Page) Press(keys ...string) error {
	for _, key := range strings.Join(keys, "") {
		// chromedp types a character in an event of its own, which a page cannot prevent as it can a real key's.
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		if err := errors.Join(call(p, input.DispatchKeyEvent, *down), call(p, input.DispatchKeyEvent, *up)); err != nil {
			return err
		}
	}
	return nil
}

// Paste puts text where the focus is.
func (p *Page) Paste(text string) error {
	return call(p, input.InsertText, input.InsertTextParams{Text: text})
}

// PreferScheme has the system ask for the "light" or the "dark" colour scheme.
func (p *Page) PreferScheme(scheme string) error {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	return call(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
}

// Errors returns the uncaught exceptions and the violations of the content security policy so far.
func (p *Page) Errors() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.errors)
}

func (p *Page) record(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
		p.errors = append(p.errors, (&chromedp.ExceptionError{ExceptionDetails: thrown.ExceptionDetails}).Error())
	} else if logged, ok := event.(*log.EventEntryAdded); ok && logged.Entry.Source == "security" {
		p.errors = append(p.errors, logged.Entry.Text)
	}
}

func run[T any](p *Page, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(p.tab, timeout)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func call[P, R any](p *Page, command cdp.Command[P, R], params P) error {
	_, err := run(p, func(ctx context.Context, t *chromedp.Target) (R, error) { return cdp.Call(ctx, t, command, params) })
	return err
}
