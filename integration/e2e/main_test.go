//go:build e2e

// Package e2e runs Strata, as make dist builds it, on a cluster with real Pods. See docs/e2e.md.
package e2e

import (
	"flag"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

var (
	released = flag.String("released", "", "the folder that holds make dist of the last release")
	record   = flag.String("record", "", "a folder to save each fault's objects in, as internal/pods/testdata holds them")
)

// TestRealPods is one story, because each step needs the cluster as the last one left it.
func TestRealPods(t *testing.T) {
	log.SetLogger(logr.Discard())
	c := connect(t)
	for _, step := range []struct {
		name string
		run  func(*cluster)
	}{
		{"the images and charts are published", publish},
		{"Strata and its dashboard start without a CNI", installWithoutCNI},
		{"without policies the customer's App fails at first", bootstrapWithoutPolicies},
		{"a teardown leaves no Pod", tearDown},
		{"with policies nothing fails", bootstrapWithPolicies},
		{"an upgrade is ordered", upgradeInOrder},
		{"core dies and recovers", loseCore},
		{"an upgrade to a crashing image is rolled back", rollBack},
		{"a webhook that is down does not take Strata with it", loseWebhook},
		{"each wait names its cause", nameCauses},
		{"runaway templates fail by name within the Pod's memory", outlastRunaways},
		{"removing Strata leaves the releases running", removeStrata},
		{"the last release is upgraded to split components, at the restricted level", upgradeStrata},
		{"the other ways to install work as written", installAsDocumented},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(c.in(t)) }) {
			return
		}
	}
}
