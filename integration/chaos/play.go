package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"strata.dev/strata/internal/times"
)

// play makes a round's changes under faults, lets the faults stop, and judges what came of it.
func (w *world) play(ctx context.Context, f *fleet, r *round, faults *injector, v *vandal) error {
	log.Printf("== %s", r.name)
	r.began, r.mark = time.Now(), w.target.Recorder.Events("").Last().ResourceVersion
	w.repository.Add(r.charts...)
	if err := w.changeUnderFaults(ctx, f, r, faults, v); err != nil {
		return err
	}
	calmed := time.Now()
	if err := w.converge(ctx, f, r, v); err != nil {
		// An early start may be why.
		history, historyErr := w.history(ctx)
		return errors.Join(w.starts.judgeStarts(r, history), err, historyErr)
	}
	recovery := time.Since(calmed)
	if err := retry(ctx, time.Minute, func(ctx context.Context) error { return w.leaks(ctx, f) }); err != nil {
		return fmt.Errorf("leaked: %w", err)
	}
	history, err := w.history(ctx)
	if err != nil {
		return err
	}
	if err := judge(r, history, &w.starts); err != nil {
		return err
	}
	var found map[string]*unstructured.Unstructured
	if err := retry(ctx, time.Minute, func(ctx context.Context) (err error) {
		found, err = w.custom.look(ctx, w.target.Client, f.installed)
		return err
	}); err != nil {
		return fmt.Errorf("reading the CRDs and their objects: %w", err)
	}
	if err := w.custom.judge(found); err != nil {
		return err
	}
	log.Printf("   passed in %s, %s after the last fault", time.Since(r.began).Round(time.Second/10), recovery.Round(time.Second/10))
	return w.checkLogs()
}

// changeUnderFaults returns when the faults are used up or the round is over. Only damage outlasts it.
func (w *world) changeUnderFaults(ctx context.Context, f *fleet, r *round, faults *injector, v *vandal) error {
	faulting, calm := context.WithCancel(ctx)
	defer calm()
	var (
		group   errgroup.Group
		running atomic.Int32
	)
	begin := func(run func() error) {
		running.Add(1)
		group.Go(func() error { defer running.Add(-1); return run() })
	}
	begin(func() error { return faults.run(ctx, faulting, r) })
	err := w.change(ctx, r, v)
	if err == nil {
		begin(func() error { return v.run(ctx, faulting, f, r, &group) })
	} else {
		err = fmt.Errorf("making the changes: %w", err)
	}
	for err == nil && ctx.Err() == nil && running.Load() > 0 && (len(r.changed) == 0 || w.arrived(ctx, f) != nil) {
		times.Sleep(ctx, 200*time.Millisecond)
	}
	calm()
	return errors.Join(group.Wait(), err)
}

func (w *world) change(ctx context.Context, r *round, v *vandal) error {
	if r.whileDown {
		for _, replica := range w.replicas {
			replica.mu.Lock()
			replica.controller.Kill()
		}
		defer func() {
			for _, replica := range w.replicas {
				replica.mu.Unlock()
			}
		}()
	}
	if r.prelude.victim != nil {
		if _, err := v.strike(ctx, r, r.prelude.kind, r.prelude.victim); err != nil {
			return err
		}
	}
	for _, e := range r.edits {
		if err := w.edit(ctx, r, e); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) edit(ctx context.Context, r *round, e edit) error {
	r.editedAt[e.member] = w.target.Recorder.Events("").Last().ResourceVersion
	return retry(ctx, w.patience, func(ctx context.Context) error { return e.write(ctx, w.management.Client) })
}

// converge waits until Strata has noticed the damage that is left, mends that, and waits for the round to finish.
func (w *world) converge(ctx context.Context, f *fleet, r *round, v *vandal) error {
	damaged := slices.Collect(maps.Keys(v.mends))
	if err := retry(ctx, w.patience, func(ctx context.Context) error { return w.noticed(ctx, r, damaged) }); err != nil {
		return fmt.Errorf("unnoticed %s after the last fault: %w", w.patience, err)
	}
	if r.fixed != nil {
		delete(v.mends, r.fixed)
		if err := w.edit(ctx, r, r.fix); err != nil {
			return fmt.Errorf("changing %s: %w", r.fixed.name(), err)
		}
	}
	for _, m := range damaged {
		if err := v.mend(ctx, r, m); err != nil {
			return err
		}
	}
	if err := retry(ctx, w.patience, func(ctx context.Context) error { return w.arrived(ctx, f) }); err != nil {
		return fmt.Errorf("stuck %s after the last fault: %w", w.patience, err)
	}
	return nil
}
