package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"time"

	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/times"
)

// freeze stops a leader for longer than its lease, and fails if it then does anything but exit. The history alone
// would miss most stale writes, since they repeat what the standby has written.
func (in *injector) freeze(ctx context.Context, leader *replica, span time.Duration) error {
	// A standby has no connection to a target, so those from before now are the deployer's leader's.
	began, gateways, hit := time.Now(), []*gateway{leader.gateway}, "the scheduler alone"
	frozen := leader.current()
	deploys := leader.leads(ctx, "deployer")
	if !deploys && !leader.leads(ctx, "scheduler") {
		return nil
	}
	frozen.Freeze()
	times.Sleep(ctx, glimpse)
	if deploys {
		gateways, hit = slices.AppendSeq(gateways, maps.Values(in.gateways)), underWay(in.target.Recorder.Events(""))
	}
	in.count[freezeLeader+fault(", which hit "+hit)]++
	log.Println("     it hit", hit)
	// The end of the round does not cut this short, or the lease might still be the leader's.
	times.Sleep(ctx, in.lease+span)

	for _, g := range gateways {
		g.suspect(began)
	}
	frozen.Thaw()
	select {
	case <-frozen.Process.Done():
	case <-ctx.Done():
	case <-time.After(harness.Patience):
		return fmt.Errorf("%s runs on after a freeze that outlasted its lease", leader.name)
	}
	var stale []string
	for _, g := range gateways {
		stale = append(stale, g.suspect(time.Time{})...)
	}
	if len(stale) > 0 {
		return fmt.Errorf("%s wrote after a freeze that hit %s:\n  %s", leader.name, hit, strings.Join(stale, "\n  "))
	}
	return nil
}

// glimpse lets the recorder see the last writes before a freeze. Only the report's counts depend on it.
const glimpse = 50 * time.Millisecond

// underWay names the operation that a history ends in. Of several, it prefers one that is in a hook.
func underWay(events localcluster.Events) string {
	operations := map[string]string{"pending-install": "an install", "pending-upgrade": "an upgrade", "uninstalling": "an uninstall"}
	records, jobs := map[string]localcluster.Event{}, map[string]localcluster.Event{}
	for _, e := range events {
		release := e.Namespace + "/" + e.Release
		if e.Kind == localcluster.Job {
			jobs[release] = e
		} else if e.Kind == localcluster.ReleaseRecord && (e.Type == localcluster.Created || e.Revision == records[release].Revision) {
			records[release] = e
		}
	}
	found := "no Helm operation"
	for _, release := range slices.Sorted(maps.Keys(records)) {
		switch operation := operations[records[release].Status]; {
		case operation == "" || records[release].Type == localcluster.Deleted:
		case jobs[release].Type == localcluster.Created:
			return "a hook of " + operation
		default:
			found = operation
		}
	}
	return found
}
