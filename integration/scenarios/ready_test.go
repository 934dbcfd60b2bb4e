package scenarios

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// kubectlOn runs kubectl on a target that lies on the management cluster.
func kubectlOn(s *Scenario, on *Target, args ...string) {
	s.T.Helper()
	s.Expect(s.Kubectl(append([]string{"-n", on.ReleaseNamespace}, args...)...)).To(HaveField("Code", 0))
}

func widgetGroup(s *Scenario) string { return s.ID + ".example.com" }

// withWidget adds a custom resource that has no status, named after the release.
func withWidget(s *Scenario, chart localcluster.Chart) localcluster.Chart {
	return chart.WithCRD(widgetGroup(s), "Widget").WithCustomResource(widgetGroup(s), "Widget")
}

// setWidgetStatus patches the Widget of the release cni, once it exists.
func setWidgetStatus(s *Scenario, status string) {
	s.T.Helper()
	widget := func() *unstructured.Unstructured {
		return onTarget(s, fmt.Sprintf("{apiVersion: %s/v1, kind: Widget, metadata: {name: cni}}", widgetGroup(s)))
	}
	s.Eventually(func() error {
		return s.Cluster.Client.Patch(s.Context(), widget(), client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`)))
	}).Should(Succeed())
}

func checking(checks ...appv1.HealthCheck) AppOption {
	return func(a *appv1.App) { a.Spec.HealthChecks = checks }
}

func TestACustomResourceThatLookedReadyEarlyHoldsItsLayer(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Repository.Add(withWidget(s, workloadAt("3.0.0")))
		s.Hold("cni")
		s.Create(s.App("cni", Core, Version("3.0.0")), s.App("shop", Customer))
		setWidgetStatus(s, `{"conditions":[{"type":"Ready","status":"False","message":"no account"}]}`)
		s.Recover("cni")
		s.AwaitWorkload(Start, "cni", localcluster.Ready)
		s.ExpectHeld(Start, "shop")

		setWidgetStatus(s, `{"conditions":[{"type":"Ready","status":"True"}]}`)
		s.AwaitDeployed("cni", "shop")
	})
}

func TestAnUpgradeThatIsUndoneByHandIsNotDeployed(t *testing.T) {
	rollBack := func(s *Scenario, on *Target) {
		s.Expect(on.Helm("rollback", "cni", "1", "--force-conflicts")).To(HaveField("Code", 0))
	}
	setImage := func(s *Scenario, on *Target) {
		kubectlOn(s, on, "patch", "deployment", "cni", "-p", `{"spec":{"template":{"metadata":{"annotations":{"`+localcluster.BrokenAnnotation+
			`":"false"}},"spec":{"containers":[{"name":"main","image":"example.invalid/`+ChartName+`:1.0.0"}]}}}}`)
	}
	for name, c := range map[string]struct {
		undo    func(*Scenario, *Target)
		timeout appv1.Timeout
		failed  bool
	}{
		"helm rollback while it is pending": {rollBack, "5m", false},
		"helm rollback after it has failed": {rollBack, "6s", true},
		"the old image while it is pending": {setImage, "8s", false},
		"the old image after it has failed": {setImage, "6s", true},
	} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				bad := workloadAt("3.0.0").With("values.yaml", "{broken: true, marker: bad}")
				if c.failed {
					bad = bad.With("templates/sign.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sign}")
				}
				s.Repository.Add(bad)
				fleet := fleetUp(s, Values(""))
				staging, prod := fleet[0], fleet[1]
				good, mark, prodMark := staging.Get("cni").Status.DeployedRevision, staging.Mark(), prod.Mark()
				staging.Edit("cni", Version("3.0.0"), Timeout(c.timeout))
				prod.Edit("cni", Version("3.0.0"))
				staging.AwaitWorkload(mark, "cni", localcluster.Restarted)
				if c.failed {
					staging.AwaitReason("cni", appv1.ReasonFailed)
					// A retry brings it back, and so shows that it has begun to wait.
					kubectlOn(s, staging, "delete", "configmap", "sign", "--wait=false")
					kubectlOn(s, staging, "wait", "configmap", "sign", "--for=create", "--timeout="+Patience.String())
				}

				mark = staging.Mark()
				c.undo(s, staging)
				// The second write is the retry of what was admitted.
				s.Eventually(func() localcluster.Events {
					prod.ExpectUntouched(prodMark)
					return staging.Since(mark).Type(localcluster.Restarted)
				}).Should(HaveLen(2))
				prod.ExpectHeld(prodMark)
				s.Expect(staging.Get("cni").Status.DeployedRevision).To(Equal(good))

				prod.Edit("cni", Version("1.0.0"))
				staging.Edit("cni", Version("1.0.0"), Timeout("5m"))
				staging.AwaitMarker("cni", "")
				staging.AwaitDeployed("cni")
				prod.ExpectUntouched(prodMark)
			}, OwnController())
		})
	}
}

func TestWhatIsDeletedDuringItsWaitComesBackBeforeTheTimeout(t *testing.T) {
	for name, remove := range map[string]func(*Scenario){
		"the workload": func(s *Scenario) { kubectlOn(s, s.Target, "delete", "deployment", "cni") },
		"the release":  func(s *Scenario) { s.Expect(s.Helm("uninstall", "cni")).To(HaveField("Code", 0)) },
	} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				s.StandardLayers()
				s.Hold("cni")
				s.Create(s.App("cni", Core, Timeout("60m")), s.App("shop", Customer))
				s.AwaitWorkload(Start, "cni", localcluster.Created)
				mark := s.Mark()
				remove(s)
				s.AwaitWorkload(mark, "cni", localcluster.Created)
				s.ExpectHeld(Start, "shop")
				s.Recover("cni")
				s.AwaitDeployed("cni", "shop")
			}, Only(appv1.BackendHelm))
		})
	}
}

func TestAnOnDeleteStatefulSetIsAwaitedBeforeHooksAndLaterLayers(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Repository.Add(editedWorkload("3.0.0", "  selector:\n", "  updateStrategy: {type: OnDelete}\n  selector:\n").WithHook("after", "post-install"))
		s.Hold("db")
		s.Create(s.App("db", Core, Version("3.0.0"), Values("{kind: StatefulSet, replicas: 3}")), s.App("shop", Customer))
		s.AwaitWorkload(Start, "db", localcluster.Created)
		s.ExpectHeld(Start, "shop")
		s.Expect(s.History().Workloads()).To(HaveEach(HaveField("Name", "db")))

		s.Recover("db")
		s.AwaitDeployed("db", "shop")
		s.Expect(s.History().Workloads()).To(ContainElement(HaveField("Name", "db-after")))
	})
}

func TestAnAPIServiceMustBeAvailable(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		// One that is not would upset the discovery of every scenario on a shared API server.
		cluster, err := localcluster.Start(localcluster.Options{Bare: true})
		s.Must(err)
		s.T.Cleanup(func() { s.Must(cluster.Stop()) })
		far := s.NewTarget("far", cluster)
		const head = "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.metrics.example.com}"
		s.StandardLayers()
		s.Repository.Add(workloadAt("3.0.0").With("templates/api.yaml", "---\n"+head+
			", spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: absent}}}"))
		s.Create(far.App("metrics", Core, Version("3.0.0")), far.App("shop", Customer))
		far.AwaitWorkload(Start, "metrics", localcluster.Ready)
		far.ExpectHeld(Start, "shop")

		// Without a service the API server answers for it.
		s.Must(cluster.Client.Patch(s.Context(), onTarget(s, head+"}"), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"service":null}}`))))
		far.AwaitDeployed("metrics", "shop")
		far.Delete("shop", "metrics")
		far.AwaitGone("shop", "metrics")
	})
}

// claimOnlyACronJobMounts is of the storage class that has the scenario's name.
func claimOnlyACronJobMounts(s *Scenario) string {
	return `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backup}
spec: {storageClassName: ` + s.ID + `, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: "0 0 * * *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.invalid/backup}],
    volumes: [{name: backup, persistentVolumeClaim: {claimName: backup}}]}}}}
`
}

func storageClass(s *Scenario, mode string) string {
	return "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: " + s.ID + "}\nprovisioner: example.com/disk\nvolumeBindingMode: " + mode
}

func TestWhatWillNeverChangeIsNotWaitedFor(t *testing.T) {
	held := func(field, values string) func(*Scenario) localcluster.Chart {
		return func(s *Scenario) localcluster.Chart {
			s.Hold("web")
			return editedWorkload("3.0.0", "  template:\n", "  "+field+"\n  template:\n").With("values.yaml", values)
		}
	}
	for name, chart := range map[string]func(*Scenario) localcluster.Chart{
		"a paused Deployment": held("paused: true", ""),
		"a suspended Job":     held("suspend: true", "kind: Job"),
		"a claim that only a CronJob mounts": func(s *Scenario) localcluster.Chart {
			return workloadAt("3.0.0").With("templates/claim.yaml", claimOnlyACronJobMounts(s)).With("templates/class.yaml", storageClass(s, "WaitForFirstConsumer"))
		},
		"observedGeneration as a string": func(s *Scenario) localcluster.Chart {
			chart := withWidget(s, workloadAt("3.0.0"))
			return chart.With("templates/widget.yaml", chart.Files["templates/widget.yaml"]+`status: {observedGeneration: "1"}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				s.StandardLayers()
				s.Repository.Add(chart(s))
				s.Create(s.App("web", Core, Version("3.0.0")), s.App("shop", Customer))
				s.AwaitDeployed("web", "shop")
				s.Expect(helmRevisions(s, "web")).To(Equal(1))
			})
		})
	}
}

func TestAClaimThatBindsAtOnceMustBeBound(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Repository.Add(workloadAt("3.0.0").With("templates/claim.yaml", claimOnlyACronJobMounts(s)).With("templates/class.yaml", storageClass(s, "Immediate")))
		s.Create(s.App("web", Core, Version("3.0.0")), s.App("shop", Customer))
		s.AwaitWorkload(Start, "web", localcluster.Ready)
		s.ExpectHeld(Start, "shop")
		kubectlOn(s, s.Target, "patch", "pvc", "backup", "--subresource=status", "-p", `{"status":{"phase":"Bound"}}`)
		s.AwaitDeployed("web", "shop")
	})
}

func TestAnUpgradedOnDeleteDaemonSetIsReadyWithItsOldPods(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(editedWorkload("3.0.0", "  selector:\n", "  updateStrategy: {type: OnDelete}\n  selector:\n"))
		s.Create(s.App("cni", Core, Version("3.0.0"), Values("kind: DaemonSet")))
		s.AwaitDeployed("cni")
		s.Hold("cni")
		s.Edit("cni", Values("{kind: DaemonSet, marker: new}"))
		s.AwaitWorkload(Start, "cni", localcluster.Restarted)
		kubectlOn(s, s.Target, "patch", "daemonset", "cni", "--subresource=status", "-p", `{"status":{"observedGeneration":2,"updatedNumberScheduled":0}}`)
		s.AwaitDeployed("cni")
	})
}

func TestAnAppsHealthChecksReplaceTheJudgement(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		optional := editedWorkload("3.0.0", "  name: {{ .Release.Name }}\n", "  name: optional\n").Files["templates/workload.yaml"]
		s.Repository.Add(withWidget(s, workloadAt("3.0.0")).With("templates/optional.yaml", optional).WithHook("after", "post-install"))
		hookRan := ContainElement(HaveField("Name", "cni-after"))
		s.Hold("cni", "optional", "cni-after")
		s.Create(s.App("shop", Customer), s.App("cni", Core, Version("3.0.0"), checking(
			appv1.HealthCheck{APIVersion: "apps/v1", Kind: "Deployment", Name: "optional", Current: "true"},
			appv1.HealthCheck{APIVersion: "batch/v1", Kind: "Job", Current: "true"},
			appv1.HealthCheck{APIVersion: widgetGroup(s) + "/v1", Kind: "Widget", Current: "status.phase == 'Up' // Whatever its conditions say."},
		)))
		setWidgetStatus(s, `{"phase":"Up","conditions":[{"type":"Ready","status":"False"}]}`)
		s.ExpectHeld(Start, "shop")
		s.Expect(s.History().Workloads()).NotTo(hookRan, "the other Deployment is judged as ever")

		setWidgetStatus(s, `{"phase":null}`)
		s.Recover("cni")
		s.AwaitWorkload(Start, "cni", localcluster.Ready)
		s.ExpectHeld(Start, "shop")
		s.Expect(s.History().Workloads()).NotTo(hookRan, "an expression that cannot be evaluated means not ready")

		setWidgetStatus(s, `{"phase":"Up"}`)
		s.Eventually(func() localcluster.Events { return s.History().Workloads() }).Should(hookRan)
		s.ExpectHeld(Start, "shop") // No check applies to a hook.
		s.Recover("cni-after")
		s.AwaitDeployed("cni", "shop")
	})
}

func TestAHealthCheckEndsTheWaitWhenItsObjectHasFailed(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(withWidget(s, workloadAt("3.0.0")))
		s.Create(s.App("cni", Core, Version("3.0.0"), checking(
			appv1.HealthCheck{APIVersion: widgetGroup(s) + "/v1", Kind: "Widget", Current: "status.phase == 'Up'", Failed: "status.phase == 'Broken'"},
		)))
		setWidgetStatus(s, `{"phase":"Broken"}`)
		s.AwaitReason("cni", appv1.ReasonFailed, "Widget", "failed")
		setWidgetStatus(s, `{"phase":"Up"}`)
		s.AwaitDeployed("cni")
	})
}

func TestABadHealthCheckIsInvalidAndAGoodOneRedeploysNothing(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("web", Core))
		s.AwaitDeployed("web")
		mark, revision := s.Mark(), s.Get("web").Status.DesiredRevision
		s.Edit("web", checking(appv1.HealthCheck{APIVersion: "apps/v1", Kind: "Deployment", Current: "status.readyReplicas > > 0"}))
		s.AwaitReason("web", appv1.ReasonInvalid, "spec.healthChecks[0].current: line 1, column 24")

		s.Edit("web", checking(appv1.HealthCheck{APIVersion: "apps/v1", Kind: "Deployment", Current: "status.readyReplicas > 0"}))
		s.AwaitDeployed("web")
		s.Expect(s.Get("web").Status.DesiredRevision).To(Equal(revision))
		s.ExpectHeld(mark)
	})
}

// Another version of Strata would write other expressions, just as other checks do.
func TestARestartLeavesTheExpressionsThatFluxIsWaitingBy(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Hold("web")
		s.Create(s.App("web", Core))
		s.AwaitWorkload(Start, "web", localcluster.Created)
		s.CrashController(func() {
			s.Edit("web", checking(appv1.HealthCheck{APIVersion: "apps/v1", Kind: "Deployment", Current: "status.readyReplicas > 0"}))
		})
		s.AwaitApp(s.Get("web"), HaveField("Status.Delivery.Progress", ContainSubstring("HelmRelease")))
		s.Recover("web")
		s.AwaitDeployed("web")
		s.Expect(mustHelmRelease(s, "web").Generation).To(BeEquivalentTo(1))
		s.Expect(helmRevisions(s, "web")).To(Equal(1))
	}, onlyFlux, OwnController())
}
