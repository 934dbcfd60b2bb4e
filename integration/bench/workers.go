package main

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"

	"strata.dev/strata/internal/times"
)

// workersOf returns what a process's children use now. Their binary's pages are their parent's too, and are left out.
func workersOf(pid int) (cpu time.Duration, memory int64) {
	all, _ := procfs.AllProcs() // The parent is measured with its errors.
	for _, proc := range all {
		// One that has just ended counts toward its parent.
		if stat, err := proc.Stat(); err == nil && stat.PPID == pid {
			status, _ := proc.NewStatus()
			cpu, memory = cpu+time.Duration(stat.CPUTime()*float64(time.Second)), memory+int64(status.RssAnon)
		}
	}
	return cpu, memory
}

// followWorkers returns the most that a process's children have held together. The kernel keeps no such figure.
func followWorkers(ctx context.Context, pid int) *atomic.Int64 {
	var peak atomic.Int64
	go func() {
		for times.Sleep(ctx, 100*time.Millisecond) {
			_, memory := workersOf(pid)
			peak.Store(max(peak.Load(), memory))
		}
	}()
	return &peak
}
