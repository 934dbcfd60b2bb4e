//go:build !linux || race

package render

import "os"

func executable() (string, error) { return os.Executable() }

// limitMemory leaves the limit to watchMemory. Only Linux counts mapped memory toward one, and there the race detector's
// own would count too.
func limitMemory(int64) error { return nil }
