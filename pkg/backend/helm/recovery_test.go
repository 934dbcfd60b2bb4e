package helm_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	rcommon "helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/backend/helm"
	"strata.dev/strata/pkg/target"
)

// crashAfter lets a number of writes through, and fails all later requests, as if the process had died.
func (f *fixture) crashAfter(writes int) {
	f.setIntercept(func(r *http.Request) (*http.Response, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if r.Method != http.MethodGet {
			writes--
		}
		if writes < 0 && r.Method != http.MethodGet {
			return nil, errors.New("crashed")
		}
		return nil, nil
	})
}

func TestACrashAtAnyWriteIsRecovered(t *testing.T) {
	t.Parallel()
	for writes := range 3 {
		t.Run(fmt.Sprint("install after ", writes), func(t *testing.T) {
			f := newFixture(t)
			f.Expect(cluster.CreateNamespace(f.ctx, f.namespace)).To(Succeed())
			f.crashAfter(writes)
			o, err := f.try(web, "")
			f.Expect(target.IsUnreachable(err)).To(BeTrue(), "got %v", err)
			f.Expect(o.Running).To(BeNil())
			f.setIntercept(nil)
			f.deploy(web, "")
			f.Expect(f.story()).To(Equal([]string{"web Created", "web Ready"}))
		})
	}
	for writes := range 4 {
		t.Run(fmt.Sprint("upgrade after ", writes), func(t *testing.T) {
			f := newFixture(t)
			before := f.deploy(web, "")
			f.crashAfter(writes)
			f.Expect(errorOf(f.try(web, "marker: new"))).To(HaveOccurred())
			f.setIntercept(nil)
			f.Expect(f.observe().Running.Revision).To(Equal(before.Running.Revision))
			f.deploy(web, "marker: new")
			f.Expect(f.story()).To(Equal([]string{"web Created", "web Ready", "web Restarted", "web Ready"}))
			f.Expect(f.history()).To(And(ContainElement("1 superseded"), Not(ContainElement(ContainSubstring("pending")))))
		})
	}
	for writes := range 3 {
		t.Run(fmt.Sprint("uninstall after ", writes), func(t *testing.T) {
			f := newFixture(t)
			f.deploy(web, "")
			f.crashAfter(writes)
			f.Expect(f.uninstall(f.ctx)).To(MatchError(ContainSubstring("crashed")))
			f.setIntercept(nil)
			f.Expect(f.uninstall(f.ctx)).To(Succeed())
			f.Expect(f.story()).To(ContainElement("web Deleted"))
			f.Expect(f.history()).To(BeEmpty())
		})
	}
}

func TestAPendingRollbackIsRecovered(t *testing.T) {
	f := newFixture(t)
	f.deploy(web, "")
	pending := f.firstRecord()
	pending.Version, pending.Info.Status = 2, rcommon.StatusPendingRollback
	f.Expect(f.storage().Create(pending)).To(Succeed())
	f.deploy(web, "")
	f.Expect(f.history()).To(ConsistOf("1 superseded", "2 failed", "3 deployed"))
	f.Expect(f.story()).To(Equal([]string{"web Created", "web Ready"}))
}

func TestRevertingUndoesAFailedUpgrade(t *testing.T) {
	t.Parallel()
	for _, serverSide := range []bool{true, false} {
		t.Run(fmt.Sprint("server-side apply ", serverSide), func(t *testing.T) {
			f := newFixture(t)
			good := withConfigMap(web, "settings", "data: {a: '1'}")
			f.installWithStockHelm(good, "", serverSide)
			bad := withConfigMap(withConfigMap(version(web, "2.0.0"), "settings", "data: {a: '2', poison: x}"), "leftover", "")
			f.fail(bad, "broken: true")
			f.Expect(f.hasConfigMap("leftover")).To(BeTrue())
			f.Expect(f.observe()).To(And(HaveField("Installation", appv1.InstallationIncomplete), HaveField("Running.Version", "1.0.0")))

			f.deploy(good, "")
			settings := &corev1.ConfigMap{}
			f.Expect(f.exists("settings", settings)).To(BeTrue())
			f.Expect(settings.Data).To(Equal(map[string]string{"a": "1"}))
			f.Expect(f.hasConfigMap("leftover")).To(BeFalse())
			f.Expect(f.story()).NotTo(ContainElement("web Deleted"))
		})
	}
}

func TestANewRevisionSupersedesAStuckInstall(t *testing.T) {
	f := newFixture(t)
	f.fail(withConfigMap(web, "leftover", ""), "broken: true")
	f.deploy(version(web, "2.0.0").WithHook("once", "post-install"), "")
	f.Expect(f.story()).To(And(ContainElement("web-once Ready"), Not(ContainElement("web Deleted"))))
	f.Expect(f.hasConfigMap("leftover")).To(BeFalse())
}

func TestHistoryIsCappedAndKeepsTheRunningRevision(t *testing.T) {
	t.Parallel()
	for name, installed := range map[string]bool{"failing upgrades": true, "failing installs": false} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if installed {
				f.deploy(web, "")
			}
			for i := range backend.HistoryLimit + 2 {
				f.fail(web, fmt.Sprintf("{broken: true, marker: m%d}", i))
			}
			f.Expect(f.history()).To(HaveLen(backend.HistoryLimit))
			f.Expect(f.observe().Running != nil).To(Equal(installed))
			f.deploy(web, "marker: fixed")
			f.Expect(f.history()).To(HaveLen(backend.HistoryLimit))
		})
	}
}

func TestAnUpgradeOutlivesAKindThatIsGone(t *testing.T) {
	f := newFixture(t)
	f.deploy(web, "")
	stored := f.firstRecord()
	stored.Manifest += "\n---\n{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: old}}\n"
	f.Expect(f.storage().Update(stored)).To(Succeed())
	f.deploy(web, "marker: new")
}

func TestAStaleListOfRecordsMisleadsNobody(t *testing.T) {
	f := newFixture(t)
	f.deploy(web, "")
	second := f.deploy(web, "marker: two")
	listAs := func(versions ...int) {
		var items []string
		for _, v := range versions {
			items = append(items, fmt.Sprintf(`{"metadata":{"name":"sh.helm.release.v1.web.v%d","labels":{"version":"%[1]d","status":"pending-install"}}}`, v))
		}
		f.setIntercept(func(r *http.Request) (*http.Response, error) {
			if !r.URL.Query().Has("labelSelector") {
				return nil, nil
			}
			body := `{"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadataList","items":[` + strings.Join(items, ",") + "]}"
			return &http.Response{
				StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body)),
			}, nil
		})
	}
	for _, listed := range [][]int{nil, {1}, {1, 2}, {1, 2, 3}, {7, 8}} {
		listAs(listed...)
		f.Expect(f.observe()).To(And(
			HaveField("Installation", appv1.InstallationComplete), HaveField("Running.Revision", second.Running.Revision)), "listed %v", listed)
	}
}

func TestAReleaseThatAppearsAfterItWasObservedIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.installWithStockHelm(web, "", true)
	change := f.change(web, "marker: new")
	change.Unrecorded = true
	f.Expect(errorOf(helm.New().Deploy(f.ctx, f.release, change))).To(MatchError(ContainSubstring("already exists")))
	f.Expect(f.history()).To(ConsistOf("1 deployed"))
	f.Expect(f.story()).NotTo(ContainElement("web Restarted"))
}

func TestAnUnreadableRecordIsAnErrorAndNotAnAbsence(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*fixture){
		"not a release": func(f *fixture) {
			f.patch("sh.helm.release.v1.web.v1", &corev1.Secret{}, `{"stringData":{"release":"nonsense"}}`)
		},
		"another namespace's release": func(f *fixture) {
			stored := f.firstRecord()
			stored.Namespace = "elsewhere"
			f.Expect(f.storage().Update(stored)).To(Succeed())
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.deploy(web, "")
			damage(f)
			f.takeRequests()
			f.Expect(errorOf(f.try(web, "marker: new"))).To(MatchError(ContainSubstring("sh.helm.release.v1.web.v1")))
			f.Expect(f.takeWrites()).To(BeEmpty())
		})
	}
}

func TestAdoption(t *testing.T) {
	f := newFixture(t)
	const values = "{replicas: 2, nested: {ratio: 0.5, big: 10000000, nothing: null}}"
	f.installWithStockHelm(web, values, true)
	f.Expect(f.observe()).To(And(HaveField("Owner", BeZero()), HaveField("Running.Revision", f.change(web, values).Revision)))

	for range 2 {
		f.Expect(helm.New().Adopt(f.ctx, f.release)).To(Succeed())
	}
	f.Expect(f.deploy(web, values).Owner).To(Equal(f.release.Owner()))
	f.Expect(f.takeWrites()).To(HaveLen(1))
	f.Expect(f.history()).To(ConsistOf("1 deployed"))

	// The helm command goes on working with what the backend writes, and keeps the mark.
	f.deploy(web, "marker: two")
	upgrade := action.NewUpgrade(f.stockHelm())
	upgrade.Namespace, upgrade.WaitStrategy, upgrade.DisableOpenAPIValidation = f.namespace, kube.HookOnlyStrategy, true
	change := f.change(web, "marker: three")
	f.Expect(errorOf(upgrade.Run("web", change.Chart.Helm(), change.Values))).To(Succeed())
	f.Expect(f.observe()).To(And(HaveField("Owner", f.release.Owner()), HaveField("Running.Revision", change.Revision)))
}

// Releases outlive the Strata that marked them, so these labels must never change.
func TestTheMarkNamesTheAppAndItsBackend(t *testing.T) {
	f := newFixture(t)
	f.deploy(web, "")
	f.Expect(f.firstRecord().Labels).To(Equal(map[string]string{
		"strata.dev/owner": "web-app", "strata.dev/owner-namespace": "apps", "strata.dev/backend": "helm",
	}))

	f.release.Backend = appv1.BackendFlux
	f.Expect(helm.New().Adopt(f.ctx, f.release)).To(Succeed())
	f.Expect(f.observe().Backend).To(Equal(appv1.BackendFlux))
}

func TestAbandonRemovesOnlyItsOwnMark(t *testing.T) {
	f := newFixture(t)
	f.deploy(web, "")
	f.deploy(web, "marker: two")
	rival := f.release
	rival.App = f.release.App.DeepCopy()
	rival.App.Name = "rival"
	f.Expect(helm.New().Abandon(f.ctx, rival)).To(Succeed())
	f.Expect(helm.New().Uninstall(f.ctx, rival)).To(MatchError(ContainSubstring("belongs to the App apps/web-app")))
	f.Expect(f.observe().Owner).To(Equal(f.release.Owner()))

	f.Expect(helm.New().Abandon(f.ctx, f.release)).To(Succeed())
	f.Expect(f.observe()).To(And(HaveField("Owner", BeZero()), HaveField("Installation", appv1.InstallationComplete)))
	f.Expect(f.firstRecord().Labels).To(BeEmpty())
}
