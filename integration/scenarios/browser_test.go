package scenarios

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// errNoBrowser says that no Chromium is on the PATH.
var errNoBrowser = errors.New("none of chromium, chromium-browser and google-chrome is on the PATH")

// browserTimeout is how long a command may take.
const browserTimeout = 2 * time.Minute

// browserPage is a browser with one tab.
type browserPage struct {
	tab  context.Context
	kill context.CancelFunc

	mu     sync.Mutex
	errors []string
}

// openBrowser starts a browser with a temporary profile. chromedp talks to it over a pipe, and turns off its sandbox only for root.
func openBrowser() (*browserPage, error) {
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	found := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if found < 0 {
		return nil, errNoBrowser
	}
	// chromedp's defaults include --disable-background-networking and --disable-sync.
	allocator, kill := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(names[found]), chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	tab, _ := chromedp.NewContext(allocator) // It ends with the allocator.
	p := &browserPage{tab: tab, kill: kill}
	// The browser lives as long as the context of its first command, so that one cannot have a deadline.
	defer time.AfterFunc(browserTimeout, kill).Stop()
	err := chromedp.Listen(tab, p.record)
	if err == nil {
		err = callBrowser(p, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	}
	if err != nil {
		kill()
		return nil, err
	}
	return p, nil
}

// Close ends the browser, and waits until its profile is removed.
func (p *browserPage) Close() { p.kill() }

// Go opens a URL.
func (p *browserPage) Go(url string) error {
	_, err := runInBrowser(p, chromedp.Navigate(url))
	return err
}

// Eval returns the value of a JavaScript expression, as a string.
func (p *browserPage) Eval(expression string) (string, error) {
	return runInBrowser(p, chromedp.Evaluate[string]("String("+expression+")"))
}

// Text returns what the page shows.
func (p *browserPage) Text() (string, error) { return p.Eval("document.body.innerText") }

// Press presses keys: characters, or the constants of chromedp's package kb.
func (p *browserPage) Press(keys ...string) error {
	for _, key := range strings.Join(keys, "") {
		// chromedp types a character in an event of its own, which a page cannot prevent as it can a real key's.
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		if err := errors.Join(callBrowser(p, input.DispatchKeyEvent, *down), callBrowser(p, input.DispatchKeyEvent, *up)); err != nil {
			return err
		}
	}
	return nil
}

// Paste puts text where the focus is.
func (p *browserPage) Paste(text string) error {
	return callBrowser(p, input.InsertText, input.InsertTextParams{Text: text})
}

// PreferScheme has the system ask for the "light" or the "dark" colour scheme.
func (p *browserPage) PreferScheme(scheme string) error {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	return callBrowser(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
}

// Errors returns the uncaught exceptions and the violations of the content security policy so far.
func (p *browserPage) Errors() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.errors)
}

func (p *browserPage) record(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
		p.errors = append(p.errors, (&chromedp.ExceptionError{ExceptionDetails: thrown.ExceptionDetails}).Error())
	} else if logged, ok := event.(*log.EventEntryAdded); ok && logged.Entry.Source == "security" {
		p.errors = append(p.errors, logged.Entry.Text)
	}
}

func runInBrowser[T any](p *browserPage, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(p.tab, browserTimeout)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func callBrowser[P, R any](p *browserPage, command cdp.Command[P, R], params P) error {
	_, err := runInBrowser(p, func(ctx context.Context, t *chromedp.Target) (R, error) { return cdp.Call(ctx, t, command, params) })
	return err
}
