package scheduling

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

func TestOnlyABurstPostponesWhatInforms(t *testing.T) {
	created, resolved := &appv1.App{}, &appv1.App{Status: appv1.AppStatus{DesiredRevision: "a"}}
	taken := &appv1.App{}
	taken.Finalizers = []string{appv1.Finalizer}
	for name, c := range map[string]struct {
		before, after *appv1.App
		count         int
		outdated      time.Duration
		postponed     time.Duration
	}{
		"a few clusters":                 {nil, created, 200, 0, 0},
		"a fleet is created":             {nil, created, 5000, 0, burstTail},
		"a fleet gets its finalizers":    {created, taken, 5000, 0, burstTail},
		"a fleet is resolved":            {created, resolved, 5000, 0, burstTail},
		"a fleet is listed":              {nil, resolved, 5000, 0, 0},
		"a fleet's messages are written": {resolved, resolved, 5000, 0, 0},
		"a burst that does not end":      {nil, created, 5000, maxBurstDelay, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var r burst
			now := time.Now()
			for range c.count {
				r.note(c.before, c.after, now)
			}
			NewWithT(t).Expect(r.postpone(now, now.Add(-c.outdated)).Sub(now)).To(Equal(c.postponed))
		})
	}
}
