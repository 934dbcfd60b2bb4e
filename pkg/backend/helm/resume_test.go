package helm_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/pkg/backend/helm"
)

// random has a Pod annotation, and a password in a hook, that differ each time that it is rendered.
var random = withConfigMap(edited(web, "templates/workload.yaml", "      annotations:\n", "      annotations:\n        roll: r{{ randAlpha 9 }}\n"),
	"password", "  annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}\ndata: {password: 'p{{ randAlpha 9 }}'}")

// timeOut runs an operation until its wait for something that is held times out. On a slow machine an earlier wait may
// time out first, and is resumed.
func (f *fixture) timeOut(operation func(context.Context) error, waitsFor string) {
	spec := &f.release.App.Spec
	spec.Install.Timeout, spec.Upgrade.Timeout, spec.Uninstall.Timeout = "500ms", "500ms", "500ms"
	f.EventuallyWithOffset(1, func() error {
		err := operation(f.ctx)
		f.ExpectWithOffset(2, err).To(MatchError(context.DeadlineExceeded))
		return err
	}).Should(MatchError(containing("timed out", waitsFor)))
	spec.Install.Timeout, spec.Upgrade.Timeout, spec.Uninstall.Timeout = "", "", ""
}

// die ends an operation that waits as the death of the process would, with nothing more written.
func (f *fixture) die(operation func(context.Context) error, waitsFor string) {
	done, cancel := f.start(waitsFor, operation)
	f.crashAfter(0)
	cancel()
	f.EventuallyWithOffset(1, done).Should(Receive(HaveOccurred()))
	f.setIntercept(nil)
}

func (f *fixture) count(event string) (n int) {
	for _, happened := range f.story() {
		if happened == event {
			n++
		}
	}
	return n
}

var interruptions = map[string]func(*fixture, func(context.Context) error, string){"a timeout": (*fixture).timeOut, "a crash": (*fixture).die}

func TestAnInterruptedWaitIsResumed(t *testing.T) {
	all := cases{}
	for interruption, interrupt := range interruptions {
		for name, upgrade := range map[string]bool{"an install": false, "an upgrade": true} {
			all[name+" after "+interruption] = func(f *fixture) {
				history := []string{"1 deployed"}
				if upgrade {
					f.deploy(web, "")
					history = []string{"1 superseded", "2 deployed"}
				}
				chart := random.WithHook("migrate", "pre-install,pre-upgrade")
				cluster.Simulator.Hold(f.namespace, "web")
				interrupt(f, f.deploying(chart, "marker: new"), "Deployment web")
				password, generation := f.configMap("password"), f.deployment().Generation
				interrupt(f, f.deploying(chart, "marker: new"), "Deployment web")

				cluster.Simulator.Recover(f.namespace, "web")
				f.deploy(chart, "marker: new")
				f.Expect(f.configMap("password")).To(Equal(password))
				f.Expect(f.deployment().Generation).To(Equal(generation))
				f.Expect(f.count("web-migrate Created")).To(Equal(1))
				f.Expect(f.history()).To(ConsistOf(history))
			}
		}
	}
	all.run(t)
}

func TestARunningHookIsAwaited(t *testing.T) {
	all := cases{}
	for interruption, interrupt := range interruptions {
		for _, event := range []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete"} {
			all[event+" after "+interruption] = func(f *fixture) {
				const policy = "helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed"
				chart := withHook(withHook(web, "first", event, policy), "slow", event, policy)
				chart = withConfigMap(chart, "account", "  annotations: {helm.sh/hook: "+event+", helm.sh/hook-delete-policy: hook-succeeded}")
				operation := f.deploying(chart, "marker: new")
				if !strings.HasSuffix(event, "install") {
					f.deploy(chart, "")
				}
				if strings.HasSuffix(event, "delete") {
					operation = f.uninstall
				}
				cluster.Simulator.Hold(f.namespace, "web-slow")
				interrupt(f, operation, "Job web-slow")
				interrupt(f, operation, "Job web-slow")
				f.Expect(f.hasConfigMap("account")).To(BeTrue(), "the Job may need it")

				cluster.Simulator.Recover(f.namespace, "web-slow")
				f.Expect(operation(f.ctx)).To(Succeed())
				f.Expect([]int{f.count("web-first Created"), f.count("web-slow Created"), f.count("web-slow Deleted")}).To(HaveEach(1))
				f.Expect(f.hasConfigMap("account")).To(BeFalse())
			}
		}
	}
	all.run(t)
}

func TestResuming(t *testing.T) {
	slowHook := func(f *fixture, event string) localcluster.Chart {
		cluster.Simulator.Hold(f.namespace, "web-slow")
		chart := web.WithHook("slow", event)
		f.timeOut(f.deploying(chart, ""), "Job web-slow")
		return chart
	}
	cases{
		"after a timeout writes nothing but the record": func(f *fixture) {
			cluster.Simulator.Hold(f.namespace, "web")
			f.timeOut(f.deploying(random, ""), "Deployment web")
			f.takeRequests()
			cluster.Simulator.Recover(f.namespace, "web")
			f.deploy(random, "")
			f.Expect(f.takeWrites()).To(ConsistOf(containing("PUT ", "sh.helm.release.v1.web.v1")))
		},
		"after a webhook has denied an object keeps what is random": func(f *fixture) {
			chart := random.With("templates/job.yaml", "{apiVersion: batch/v1, kind: CronJob, metadata: {name: late}, spec: {schedule: '@daily', "+
				"jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}")
			f.setIntercept(func(r *http.Request) (*http.Response, error) {
				if r.Method != http.MethodGet && strings.Contains(r.URL.Path, "cronjobs") {
					const denial = `{"apiVersion":"v1","kind":"Status","status":"Failure","code":400,"message":"admission webhook \"a\" denied the request"}`
					return &http.Response{
						StatusCode: http.StatusBadRequest, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(denial)),
					}, nil
				}
				return nil, nil
			})
			f.Expect(errorOf(f.try(chart, ""))).To(HaveOccurred())
			password := f.configMap("password")
			f.setIntercept(nil)
			f.deploy(chart, "")
			f.Expect(f.configMap("password")).To(Equal(password))
			f.Expect(f.count("web Restarted")).To(BeZero())
		},
		"after a later hook has failed runs only that again, with what it needs": func(f *fixture) {
			chart := withConfigMap(random.WithHook("check", "post-install"), "account",
				"  annotations: {helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-succeeded}")
			cluster.Simulator.Crash(f.namespace, "web-check")
			f.Expect(errorOf(f.try(chart, ""))).To(MatchError(ContainSubstring("Job web-check failed")))
			password := f.configMap("password")
			cluster.Simulator.Hold(f.namespace, "web-check")
			done, _ := f.start("Job web-check has not completed", f.deploying(chart, ""))
			f.Expect(f.hasConfigMap("account")).To(BeTrue())
			cluster.Simulator.Recover(f.namespace, "web-check")
			f.Eventually(done).Should(Receive(Succeed()))
			f.Expect(f.configMap("password")).To(Equal(password))
			f.Expect(f.count("web Restarted")).To(BeZero())
		},
		"a hook of two events runs once for each": func(f *fixture) {
			chart := web.WithHook("both", "pre-install,post-install")
			cluster.Simulator.Hold(f.namespace, "web")
			f.timeOut(f.deploying(chart, ""), "Deployment web")
			cluster.Simulator.Recover(f.namespace, "web")
			f.deploy(chart, "")
			f.Expect(f.count("web-both Created")).To(Equal(2))
		},
		"a hook that is gone has succeeded only if that was seen": func(f *fixture) {
			chart := slowHook(f, "pre-install")
			f.remove("web-slow", &batchv1.Job{})
			f.timeOut(f.deploying(chart, ""), "Job web-slow")
			f.remove("web-slow", &batchv1.Job{})
			change := f.change(chart, "")
			change.BecameReady, f.release.App.Spec.Install.Timeout = true, "1m"
			f.Expect(errorOf(helm.New().Deploy(f.ctx, f.release, change))).To(Succeed())
			f.Expect(f.count("web-slow Created")).To(Equal(2))
		},
		"a hook of a record that Helm itself left is outlasted": func(f *fixture) {
			chart := slowHook(f, "pre-install")
			f.patch("sh.helm.release.v1.web.v1", &corev1.Secret{}, `{"metadata":{"labels":{"strata.dev/step":null}}}`)
			f.timeOut(f.deploying(chart, ""), "Job web-slow")
			f.Expect(f.count("web-slow Deleted")).To(BeZero())
		},
		"a new revision ends a hook": func(f *fixture) {
			slowHook(f, "pre-install")
			f.deploy(version(web, "2.0.0"), "")
			f.Expect(f.count("web-slow Deleted")).To(Equal(1))
		},
		"an uninstall ends a hook": func(f *fixture) {
			slowHook(f, "post-install")
			f.Expect(f.uninstall(f.ctx)).To(Succeed())
			f.Expect(f.count("web-slow Deleted")).To(Equal(1))
		},
		"a chart that was published again is rendered again": func(f *fixture) {
			f.timeOut(f.deploying(web.With("values.yaml", "broken: true"), ""), "Deployment web")
			f.release.App.Spec.Install.Timeout = "1m"
			f.deploy(web, "")
		},
		"and ends the hook that it may be there to fix": func(f *fixture) {
			slowHook(f, "pre-install")
			f.release.App.Spec.Install.Timeout = "1m"
			f.deploy(web, "")
		},
		"a workload that someone has set back is applied again": func(f *fixture) {
			cluster.Simulator.Hold(f.namespace, "web")
			f.timeOut(f.deploying(random, ""), "Deployment web")
			template := f.deployment().Spec.Template
			f.patch("web", &appsv1.Deployment{}, `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"old:1"}]}}}}`)
			cluster.Simulator.Recover(f.namespace, "web")
			f.deploy(random, "")
			f.Expect(f.deployment().Spec.Template).To(Equal(template))
		},
		"a Job that has completed and gone does not run again for another's sake": func(f *fixture) {
			chart := web.With("templates/other.yaml", strings.ReplaceAll(web.Files[workloadFile], "{{ .Release.Name }}", "other"))
			cluster.Simulator.Hold(f.namespace, "web")
			done, _ := f.start("Job web has not completed", f.deploying(chart, "kind: Job"))
			cluster.Simulator.Crash(f.namespace, "web")
			f.Eventually(done).Should(Receive(MatchError(ContainSubstring("Job web failed"))))
			f.remove("other", &batchv1.Job{})
			cluster.Simulator.Recover(f.namespace, "web")
			f.deploy(chart, "kind: Job")
			f.Expect([]int{f.count("other Created"), f.count("web Created")}).To(Equal([]int{1, 2}))
		},
		"an invalid object is rendered again, since a lookup may find more": func(f *fixture) {
			chart := withConfigMap(web, "copy", `data: {"{{ dig "data" "key" "not a key" (lookup "v1" "ConfigMap" .Release.Namespace "source") }}": a}`)
			f.Expect(errorOf(f.try(chart, ""))).To(MatchError(ContainSubstring("not a key")))
			f.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {key: found}}")
			f.deploy(chart, "")
		},
		"a rollback during the wait is not written over": func(f *fixture) {
			f.deploy(web, "")
			cluster.Simulator.Hold(f.namespace, "web")
			f.timeOut(f.deploying(web, "marker: new"), "Deployment web")
			done, _ := f.start("Deployment web", f.deploying(web, "marker: new"))
			rollback := action.NewRollback(f.stockHelm())
			rollback.Version, rollback.WaitStrategy, rollback.ServerSideApply = 1, kube.HookOnlyStrategy, "auto"
			f.Expect(rollback.Run("web")).To(Succeed())
			cluster.Simulator.Recover(f.namespace, "web")
			f.Eventually(done).Should(Receive(MatchError(ContainSubstring("someone else"))))
			f.Expect(f.history()).To(ConsistOf("1 superseded", "2 failed", "3 deployed"))
		},
	}.run(t)
}

func TestWhatWasDeletedByHandIsAppliedAgain(t *testing.T) {
	cases{
		"for a revision that is deployed": func(f *fixture) {
			chart := withConfigMap(random, "settings", "")
			f.deploy(chart, "")
			f.remove("web", &appsv1.Deployment{})
			f.remove("settings", &corev1.ConfigMap{})
			f.release.App.Spec.Upgrade.Timeout = "1m"
			f.deploy(chart, "")
			f.Expect(f.hasConfigMap("settings")).To(BeTrue())
			f.Expect(f.deployment().Annotations).To(HaveKeyWithValue("meta.helm.sh/release-name", "web"))
			f.Expect(f.history()).To(ConsistOf("1 deployed"))
		},
		"for one that is waited for": func(f *fixture) {
			cluster.Simulator.Hold(f.namespace, "web")
			f.timeOut(f.deploying(random, ""), "Deployment web")
			template := f.deployment().Spec.Template
			f.remove("web", &appsv1.Deployment{})
			cluster.Simulator.Recover(f.namespace, "web")
			f.deploy(random, "")
			f.Expect(f.deployment().Spec.Template).To(Equal(template))
		},
		"a Job too, unless it was seen to complete": func(f *fixture) {
			cluster.Simulator.Hold(f.namespace, "web")
			f.timeOut(f.deploying(web, "kind: Job"), "Job web")
			f.remove("web", &batchv1.Job{})
			f.timeOut(f.deploying(web, "kind: Job"), "Job web")
			f.remove("web", &batchv1.Job{})
			change := f.change(web, "kind: Job")
			change.BecameReady, f.release.App.Spec.Install.Timeout = true, "1m"
			o, err := helm.New().Deploy(f.ctx, f.release, change)
			f.Expect(err).NotTo(HaveOccurred())
			f.Expect(o.Installation).To(Equal(appv1.InstallationComplete))
			f.Expect(f.count("web Created")).To(Equal(2))
		},
	}.run(t)
}
