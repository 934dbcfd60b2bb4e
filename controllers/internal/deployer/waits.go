package deployer

import (
	"sync"
	"time"
)

// progressInterval is how long an operation waits before it says what it waits for, and then how often at most.
// Most end sooner, and so cost no write.
const progressInterval = 10 * time.Second

// waits passes on, at a limited rate, what an attempt is waiting for. Queueing for a turn to compute is no such wait,
// or a busy deployer would give itself more to do.
type waits struct {
	// changed is called when there is something else to report.
	changed func()

	mu           sync.Mutex
	latest, told string
	// timer is nil unless latest is due to be told.
	timer *time.Timer
}

// begin notes what is waited for from now on.
func (w *waits) begin(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.latest = what; w.timer == nil {
		w.timer = time.AfterFunc(progressInterval, w.tell)
	}
}

// end notes that nothing is waited for.
func (w *waits) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
	w.latest, w.timer = "", nil
}

func (w *waits) tell() {
	w.mu.Lock()
	news := w.latest != "" && w.latest != w.told
	if w.timer = nil; news {
		w.told = w.latest
	}
	w.mu.Unlock()
	if news {
		w.changed()
	}
}

// reported returns what the App's status should say, or "" if no wait has been long.
func (w *waits) reported() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.told
}
