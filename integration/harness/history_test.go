package harness

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"strata.dev/strata/integration/localcluster"
)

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
			var events localcluster.Events
			for _, word := range strings.Fields(c.history) {
				release, what, _ := strings.Cut(word, ":")
				e := localcluster.Event{Kind: localcluster.Deployment, Release: release, Type: localcluster.EventType(what)}
				if what == strings.ToLower(what) {
					e.Kind, e.Type, e.Status = localcluster.ReleaseRecord, localcluster.Updated, what
				}
				e.ResourceVersion = uint64(len(events) + 1)
				events = append(events, e)
			}
			want := Succeed()
			if c.complaint != "" {
				want = MatchError(ContainSubstring(c.complaint))
			}
			NewWithT(t).Expect(CheckOrder(events, []string{"a", "b"}, []string{"z"})).To(want)
		})
	}
}
