package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// The world begins at midnight.
const nightly = `allow: [{schedule: "0 2 * * *", duration: 1h, reason: at night}]`

func (w *world) passUntil(hour int, more time.Duration) {
	w.pass(w.now.Truncate(24 * time.Hour).Add(time.Duration(hour)*time.Hour + more).Sub(w.now))
}

func TestWindows(t *testing.T) {
	cases{
		"an upgrade starts as the window opens": func(w *world) {
			w.window("night", nightly)
			w.rollOut("cni", "")
			w.passUntil(2, -time.Microsecond)
			w.expectActed("")
			w.expectPending("cni", appv1.ReasonWaitingForWindow, "ChangeWindow night, which allows no upgrade now (at night), until 2030-01-01T02:00:00Z")
			w.pass(time.Microsecond)
			w.expectActed("cni")
		},
		"one that has begun is retried after it closes": func(w *world) {
			w.window("night", nightly)
			w.rollOut("cni", "")
			w.passUntil(2, 0)
			w.fail("cni")
			w.passUntil(4, 0)
			w.finish("cni")
			w.expectReason("cni", appv1.ReasonDeployed, "2.0.0")
		},
		"one that no deployer began in time waits for the next": func(w *world) {
			w.window("night", nightly)
			w.rollOut("cni", "")
			w.passUntil(2, 0)
			w.expectActed("cni")
			w.now = w.now.Add(time.Hour)
			w.finish("cni")
			w.Expect(w.releases[claimOf(w.app("cni"))].revision).To(BeEquivalentTo("1.0.0+0"))
			w.expectPending("cni", appv1.ReasonWaitingForWindow, "until 2030-01-02T02:00:00Z")
		},
		"a new window stops one that has yet to begin": func(w *world) {
			w.rollOut("cni", "")
			w.expectSettled("cni")
			w.window("freeze", "deny: [{reason: incident}]")
			w.schedule()
			w.finish("cni")
			w.expectPending("cni", appv1.ReasonWaitingForWindow, "denies upgrades (incident); no opening is in sight")
			delete(w.windows, "freeze")
			w.expectSettled("cni")
		},
		"it holds only what it covers, and runs no clock": func(w *world) {
			w.add("shop", customer)
			w.converge()
			w.window("night", nightly+", clusters: [prod], layers: [core]")
			w.rollOut("cni z/cni", "strategy: {clusters: 1}, maxWait: 1m")
			w.edit("shop", version("2.0.0"))
			w.add("dns", core)
			w.expectSettled("z/cni dns")
			w.finish("z/cni dns")
			w.expectActed("shop")
			w.finish("shop")
			w.pass(2 * stallAfter)
			w.Expect(w.condition(priorityv1.ConditionStalled).Status).To(Equal(metav1.ConditionFalse))
			w.passUntil(2, 0)
			w.expectActed("cni")
			w.edit("shop", version("3.0.0"))
			w.expectSettled("")
		},
		"one that cannot be read holds": func(w *world) {
			w.window("night", `allow: [{schedule: "0 25 * * *", duration: 1h}]`)
			w.rollOut("cni", "")
			w.pass(48 * time.Hour)
			w.expectActed("")
			w.expectPending("cni", appv1.ReasonWaitingForWindow, `cannot be read: allow[0]: schedule "0 25 * * *"`)
		},
		"an override passes only the windows that allow it": func(w *world) {
			w.window("night", nightly)
			w.window("freeze", `allowOverride: false, deny: [{until: "2030-01-01T01:00:00Z"}]`)
			w.rollOut("cni", "")
			w.edit("cni", overridden)
			w.expectSettled("")
			w.passUntil(1, 0)
			w.expectActed("cni")
			w.finish("cni")
			w.expectReason("cni", appv1.ReasonDeployed, "2.0.0")
		},
		"a return and a rollback are not held": func(w *world) {
			w.rollOut("cni dns", "")
			w.expectSettled("cni dns")
			w.fail("cni dns")
			w.window("freeze", "deny: [{}]")
			w.edit("cni", version("1.0.0"))
			w.edit("dns", func(app *appv1.App) { app.Spec.OnFailure = appv1.OnFailureRollback })
			w.expectSettled("cni dns")
			w.finish("cni dns")
			w.expectReason("cni", appv1.ReasonDeployed, "1.0.0")
			w.expectReason("dns", appv1.ReasonRolledBack)
		},
	}.run(t)
}
