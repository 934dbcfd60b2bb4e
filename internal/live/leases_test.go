package live

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"

	"strata.dev/strata/internal/times"
)

func TestWhenALeaseIsVacant(t *testing.T) {
	renewed := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		holder      string
		age         time.Duration
		lastRenewal time.Time
		vacant      bool
	}{
		"held":                        {"a", 15 * time.Second, renewed, false},
		"released":                    {"", 0, time.Time{}, true},
		"run out":                     {"a", 16 * time.Second, time.Time{}, true},
		"still run out":               {"a", time.Hour, renewed, true},
		"the reader's clock is ahead": {"a", time.Hour, renewed.Add(-4 * time.Second), false},
	} {
		lease := coordinationv1.LeaseSpec{HolderIdentity: &test.holder, RenewTime: times.Micro(renewed), LeaseDurationSeconds: new(int32(15))}
		NewWithT(t).Expect(isVacant(lease, test.lastRenewal, renewed.Add(test.age))).To(Equal(test.vacant), name)
	}
}
