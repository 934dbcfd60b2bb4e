// Package monitor follows the health of running releases, and of the objects that layers expect.
package monitor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/connect"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/readiness"
)

// Watcher starts monitors.
type Watcher struct {
	*connect.Connector
	// Redact hides the App's secret values in a message.
	Redact func(context.Context, *appv1.App, string) string
	// Reading bounds the reads of all monitors, which come all at once after a restart or an outage.
	Reading work.Limiter
	// Settle is the least time from an edit to its admission. No gate rests on a read from before the edit.
	Settle time.Duration

	streams streams
	// releases holds the *release that each App's monitor follows, by the App's UID.
	releases sync.Map
}

// Monitor follows one App's running release.
type Monitor struct {
	*work.Job[delivery.Health]
	app    atomic.Pointer[appv1.App]
	reread atomic.Pointer[time.Time]
	wake   chan struct{}
}

// Start follows the App's deployed revision until the Monitor is cancelled, and calls changed whenever there is news.
// running spares reading the release, unless it is nil.
func (w *Watcher) Start(group *work.Group, app *appv1.App, running *backend.Running, changed func()) *Monitor {
	m := &Monitor{wake: make(chan struct{}, 1)}
	m.app.Store(app)
	m.reread.Store(&time.Time{})
	known := delivery.KnownHealth(&app.Status)
	f := &follower{Watcher: w, monitor: m, running: running, health: known, lost: damper{shown: known.Unhealthy}, degraded: damper{shown: known.Degraded}}
	m.Job = work.Go(group, known, changed, f.run)
	return m
}

// Update gives the monitor the App's newest version, and has it read everything unless it has since that time.
func (m *Monitor) Update(app *appv1.App, reread time.Time) {
	news := readiness.Running(&m.app.Swap(app).Status) != readiness.Running(&app.Status)
	if !reread.IsZero() && !reread.Equal(*m.reread.Load()) {
		m.reread.Store(&reread)
		news = true
	}
	if news {
		m.wakeUp()
	}
}

func (m *Monitor) wakeUp() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}
