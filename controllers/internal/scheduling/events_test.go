package scheduling

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/scheduler"
)

func TestAnEventTellsOnlyWhatIsNew(t *testing.T) {
	status := func(layer string, ready member.Ready) *appv1.AppStatus {
		s := &appv1.AppStatus{Layer: layer}
		ready.Set(s, time.Now())
		return s
	}
	waiting := func(layer string, blockers ...string) *appv1.AppStatus {
		s := status("customer", member.Ready{Reason: appv1.ReasonWaitingForLayer, Cause: appv1.Cause(scheduler.CauseLayer)})
		s.WaitingFor.Layer = layer
		for _, name := range blockers {
			s.WaitingFor.Blockers = append(s.WaitingFor.Blockers, appv1.Blocker{Kind: "App", Name: name})
		}
		return s
	}
	fresh, settling := status("", member.Settling), status("customer", member.Settling)
	for name, c := range map[string]struct {
		before, after *appv1.AppStatus
		told          bool
	}{
		"a new App still settles":  {fresh, settling, true},
		"a known App settles":      {waiting("core", "cni"), settling, false},
		"a wait begins":            {settling, waiting("core", "cni"), true},
		"the layer is another":     {waiting("core", "cni"), waiting("defaults", "logs"), true},
		"only its blockers change": {waiting("core", "cni", "dns"), waiting("core", "dns"), false},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(needsEvent(c.before, c.after)).To(Equal(c.told)) })
	}
}
