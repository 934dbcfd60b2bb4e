package harness

import (
	"cmp"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"strata.dev/strata/integration/localcluster"
)

// historyOf reads words such as "a:Ready" for the Deployment of the release a, "a/hook:Ready" for another of its
// workloads, and "a:deployed" or "a:deployed@2" for its record. A record with the status "gone" was deleted.
func historyOf(text string) (events localcluster.Events) {
	for i, word := range strings.Fields(text) {
		name, what, _ := strings.Cut(word, ":")
		what, revision, _ := strings.Cut(what, "@")
		e := localcluster.Event{Kind: localcluster.Deployment, Name: name, Type: localcluster.EventType(what), ResourceVersion: uint64(i + 1)}
		e.Release, _, _ = strings.Cut(name, "/")
		if what == strings.ToLower(what) {
			e.Kind, e.Type, e.Status = localcluster.ReleaseRecord, localcluster.Updated, what
			e.Revision, _ = strconv.Atoi(cmp.Or(revision, "1"))
		}
		if what == "gone" {
			e.Type = localcluster.Deleted
		}
		events = append(events, e)
	}
	return events
}

// A Mark must wait for an operation that will end by itself, and must not wait for one that a scenario holds.
func TestEnding(t *testing.T) {
	const installed = "a:pending-install a:Created a:Ready a:deployed "
	const upgraded = installed + "a:pending-upgrade@2 a:Restarted a:Ready "
	for name, c := range map[string]struct{ history, want string }{
		"nothing yet":                  {"", ""},
		"installed":                    {installed, ""},
		"ready before its record":      {"a:pending-install a:Created a:Ready", "a"},
		"no workload":                  {"a:pending-install", "a"},
		"held":                         {"a:pending-install a:Created", ""},
		"held beside one that is not":  {"a:pending-install b:pending-install a:Created b:Created b:Ready", "b"},
		"one of two workloads is held": {"a:pending-install a:Created a/other:Created a:Ready", ""},
		"its hook has gone":            {"a:pending-install a:Created a:Ready a/hook:Created a/hook:Ready a/hook:Deleted", "a"},
		"its hook has failed":          {"a:pending-install a/hook:Created a/hook:Unready", ""},
		"only the old record closed":   {upgraded + "a:superseded@1", "a"},
		"the old record was pruned":    {upgraded + "a:gone@1", "a"},
		"upgraded":                     {upgraded + "a:superseded@1 a:deployed@2", ""},
		"failed":                       {upgraded + "a:failed@2", ""},
		"purged":                       {upgraded + "a:Deleted a:gone@1 a:gone@2", ""},
		"installed anew":               {upgraded + "a:Deleted a:gone@1 a:gone@2 a:pending-install a:Created a:Ready", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(ending(historyOf(c.history))).To(ConsistOf(strings.Fields(c.want)))
		})
	}
}

// Every scenario's verdict on order comes from CheckOrder, so it must not be able to pass a wrong history.
func TestCheckOrder(t *testing.T) {
	for name, c := range map[string]struct{ history, complaint string }{
		"in order":               {"a:Created b:Created b:Ready a:Ready z:Created z:Ready", ""},
		"early by one write":     {"a:Created b:Created b:Ready z:Created a:Ready z:Ready", "z started before a was ready"},
		"only Helm wrote early":  {"a:Created b:Created b:Ready z:pending-install a:Ready z:Created z:Ready", "z started before a was ready"},
		"ready at an old spec":   {"a:Ready b:Ready a:Restarted z:Restarted a:Ready z:Ready", "z started before a was ready"},
		"never ready":            {"a:Created b:Ready z:Created z:Ready", "a did not end up ready"},
		"nothing happened":       {"a:Ready b:Ready", "z did not end up ready"},
		"no workload, in order":  {"a:deployed b:Ready z:Created z:Ready", ""},
		"no workload, too early": {"b:Ready a:pending-install z:Created a:deployed z:Ready", "z started before a was ready"},
	} {
		t.Run(name, func(t *testing.T) {
			want := Succeed()
			if c.complaint != "" {
				want = MatchError(ContainSubstring(c.complaint))
			}
			NewWithT(t).Expect(CheckOrder(historyOf(c.history), []string{"a", "b"}, []string{"z"})).To(want)
		})
	}
}
