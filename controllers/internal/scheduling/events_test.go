package scheduling

import (
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/readiness"
)

func TestAnEventTellsOnlyWhatIsNew(t *testing.T) {
	status := func(layer string, verdict readiness.Verdict) *appv1.AppStatus {
		s := &appv1.AppStatus{Layer: layer}
		readiness.Set(s, verdict)
		return s
	}
	waiting := func(message string) *appv1.AppStatus {
		return status("customer", readiness.Verdict{Reason: appv1.ReasonWaitingForLayer, Message: message})
	}
	fresh, settling := status("", readiness.Settling), status("customer", readiness.Settling)
	for name, c := range map[string]struct {
		before, after *appv1.AppStatus
		told          bool
	}{
		"a new App still settles":  {fresh, settling, true},
		"a known App settles":      {waiting("waiting for layer core: cni"), settling, false},
		"a wait begins":            {settling, waiting("waiting for layer core: cni"), true},
		"the layer is another":     {waiting("waiting for layer core: cni"), waiting("waiting for layer defaults: logs"), true},
		"only its blockers change": {waiting("waiting for layer core: cni, dns"), waiting("waiting for layer core: dns"), false},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(needsEvent(c.before, c.after)).To(Equal(c.told)) })
	}
}
