package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// profile saves Strata's and the API server's profiles in slices of five seconds until it is stopped, since a rollout's length is not
// known beforehand. go tool pprof merges the CPU profiles that it is given.
func (b *bench) profile(ctx context.Context) (stop func() error) {
	if b.profiles == "" || b.strata == nil {
		return func() error { return nil }
	}
	dir := filepath.Join(b.profiles, strings.ReplaceAll(b.plan.String(), ":", "-"))
	stopping, done := make(chan struct{}), make(chan error, 1)
	go func() {
		err := os.MkdirAll(dir, 0o750)
		for slice := 0; err == nil; slice++ {
			select {
			case <-stopping:
				done <- nil
				return
			default:
			}
			server := make(chan error)
			go func() {
				server <- b.saveServerProfile(ctx, filepath.Join(dir, fmt.Sprintf("apiserver-%03d.pprof", slice)))
			}()
			err = errors.Join(
				b.saveProfile(ctx, "profile?seconds=5", filepath.Join(dir, fmt.Sprintf("cpu-%03d.pprof", slice))),
				b.saveProfile(ctx, "heap", filepath.Join(dir, fmt.Sprintf("heap-%03d.pprof", slice))),
				<-server)
		}
		done <- fmt.Errorf("profiling: %w", err)
	}()
	return func() error {
		close(stopping)
		return <-done
	}
}

func (b *bench) saveProfile(ctx context.Context, name, path string) error {
	content, err := b.strata.Profile(ctx, name)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

func (b *bench) saveServerProfile(ctx context.Context, path string) error {
	content, err := b.cluster.Clientset.CoreV1().RESTClient().Get().AbsPath("/debug/pprof/profile").Param("seconds", "5").DoRaw(ctx)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
