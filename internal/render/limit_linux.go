//go:build !race

package render

import (
	"fmt"
	"os"
	"syscall"

	"github.com/prometheus/procfs"
)

// executable is this very binary, even if its file has been replaced since it started.
func executable() (string, error) { return "/proc/self/exe", nil }

// limitMemory has the kernel refuse an allocation beyond the limit, before any of it is used. A container that runs out
// of memory may have all of its processes killed.
func limitMemory(limit int64) error {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // Where the kernel picks one process, it is to be this.
	self, err := procfs.Self()
	if err != nil {
		return fmt.Errorf("limiting memory: %w", err)
	}
	status, err := self.NewStatus()
	if err != nil {
		return fmt.Errorf("limiting memory: %w", err)
	}
	// Go's runtime begins with tables that it hardly touches.
	total := status.VmData + uint64(limit) //nolint:gosec // The limit is positive.
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: total, Max: total})
}
