package pods_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/pods"
	"strata.dev/strata/pkg/health"
)

// recording is a namespace as make e2e has saved it from a real node. Its one workload is named web.
type recording struct {
	workload *unstructured.Unstructured
	pods     []corev1.Pod
	sets     []metav1.PartialObjectMetadata
	events   []corev1.Event
}

func load(g *WithT, name string) *recording {
	data, err := os.ReadFile("testdata/" + name + ".yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var list unstructured.UnstructuredList
	g.Expect(yaml.Unmarshal(data, &list)).To(Succeed())
	r := &recording{}
	for _, u := range list.Items {
		switch u.GetKind() {
		case "Pod":
			r.pods = append(r.pods, typed[corev1.Pod](g, u))
		case "ReplicaSet":
			r.sets = append(r.sets, typed[metav1.PartialObjectMetadata](g, u))
		case "Event":
			r.events = append(r.events, typed[corev1.Event](g, u))
		default:
			r.workload = &u
		}
	}
	return r
}

func typed[T any](g *WithT, u unstructured.Unstructured) (object T) {
	g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &object)).To(Succeed())
	return object
}

func (r *recording) Pods(labels.Selector) ([]corev1.Pod, error) { return slices.Clone(r.pods), nil }

func (r *recording) ReplicaSets(labels.Selector) ([]metav1.PartialObjectMetadata, error) {
	return r.sets, nil
}

func (r *recording) Events(about types.UID) ([]corev1.Event, error) {
	return slices.DeleteFunc(slices.Clone(r.events), func(e corev1.Event) bool { return e.InvolvedObject.UID != about }), nil
}

// pod is the one that is broken.
func (r *recording) pod() *corev1.Pod { return &r.pods[len(r.pods)-1] }

func (r *recording) container() *corev1.ContainerStatus { return &r.pod().Status.ContainerStatuses[0] }

func (r *recording) set(value any, path ...string) {
	if err := unstructured.SetNestedField(r.workload.Object, value, path...); err != nil {
		panic(err)
	}
}

// then adds an event after all others.
func (r *recording) then(about types.UID, kind, reason string) {
	r.events = append(r.events, corev1.Event{
		ObjectMeta: metav1.ObjectMeta{ResourceVersion: "999999"}, InvolvedObject: corev1.ObjectReference{UID: about}, Type: kind, Reason: reason, Message: "why",
	})
}

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func waiting(reason, message string) func(*recording) {
	return func(r *recording) {
		r.container().State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	}
}

func runningFor(d time.Duration, restarts int32) func(*recording) {
	return func(r *recording) {
		r.container().RestartCount = restarts
		r.container().State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(now.Add(-d))}}
	}
}

func ended(end corev1.ContainerStateTerminated) func(*recording) {
	return func(r *recording) { r.container().State = corev1.ContainerState{Terminated: &end} }
}

func TestDiagnose(t *testing.T) {
	const (
		image, crash, volume = "wrong-image-ImagePullBackOff", "crash-loop-CrashLoopBackOff", "missing-volume-FailedMount"
		job, reverted, down  = "job-exits-Error", "reverted-Outdated", "webhook-down-FailedCreate"

		cannotPull = `is in ImagePullBackOff: cannot pull the image localhost/no-such-image:1`
		exits      = `^Pod web-\S+ of Deployment web is in CrashLoopBackOff: container main exited with code 42$`
	)
	for name, test := range map[string]struct {
		file    string
		edit    func(*recording)
		reason  appv1.DiagnosisReason
		message string
	}{
		"an upgrade to a wrong image":          {image, nil, appv1.DiagnosisImagePull, `^Pod web-\S+ of Deployment web ` + cannotPull + `: .*not found$`},
		"between two pulls":                    {image, waiting("ImagePullBackOff", `Back-off pulling image "x": ErrImagePull: denied`), appv1.DiagnosisImagePull, cannotPull + ": denied$"},
		"the same on an old kubelet":           {image, waiting("ImagePullBackOff", `Back-off pulling image "x"`), appv1.DiagnosisImagePull, cannotPull + "$"},
		"a postStart hook, without its output": {image, waiting("PostStartHookError", "its output"), "PostStartHookError", `\): its postStart hook has failed$`},
		"a name that is no image":              {image, waiting("InvalidImageName", "upper case"), "InvalidImageName", `cannot start container main \(InvalidImageName\): upper case$`},

		"a crash loop, without its log": {crash, nil, appv1.DiagnosisCrashLoop, exits},
		"in its back-off":               {crash, waiting("CrashLoopBackOff", "back-off 10s"), appv1.DiagnosisCrashLoop, exits},
		"while it runs again":           {crash, runningFor(time.Second, 2), appv1.DiagnosisCrashLoop, exits},
		"after one crash":               {crash, runningFor(time.Second, 1), appv1.DiagnosisNotReady, "has started, and is not ready"},
		"long after its crashes":        {crash, runningFor(time.Hour, 5), appv1.DiagnosisNotReady, "has started, and is not ready"},
		"a server that ends well":       {crash, ended(corev1.ContainerStateTerminated{Reason: "Completed"}), appv1.DiagnosisCrashLoop, "exited with code 0$"},
		"out of memory":                 {crash, ended(corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137}), appv1.DiagnosisOOMKilled, "ran out of memory"},
		"a wrong command": {crash, ended(corev1.ContainerStateTerminated{Reason: "StartError", ExitCode: 128, Message: "not found in $PATH"}),
			"StartError", `cannot be run: not found in \$PATH$`},
		"an init container": {crash, func(r *recording) {
			s := &r.pod().Status
			r.pod().Spec.InitContainers, s.InitContainerStatuses = []corev1.Container{{Name: "done"}, {Name: "main"}}, slices.Repeat(s.ContainerStatuses, 2)
			s.InitContainerStatuses[0] = corev1.ContainerStatus{Name: "done", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}
			s.ContainerStatuses = nil
		}, appv1.DiagnosisCrashLoop, exits},
		"a Pod that is being deleted": {crash, func(r *recording) { r.pod().DeletionTimestamp, r.pod().Finalizers = &metav1.Time{}, []string{"a/b"} },
			appv1.DiagnosisNotReady, "is terminating, with the finalizers a/b$"},
		"a Pod of an earlier template": {crash, func(r *recording) { r.set("2", "metadata", "annotations", "deployment.kubernetes.io/revision") }, "", "^$"},
		"a template not yet seen":      {crash, func(r *recording) { r.workload.SetGeneration(2) }, "", "^$"},
		"another workload's Pod":       {crash, func(r *recording) { r.workload.SetUID("other") }, "", "^$"},
		"an evicted Pod":               {crash, func(r *recording) { r.pod().Status.Phase, r.pod().Status.Reason = corev1.PodFailed, "Evicted" }, "", "^$"},

		"no node fits":                 {"unschedulable-Unschedulable", nil, appv1.DiagnosisUnschedulable, "is Unschedulable: 0/1 nodes .*Insufficient cpu"},
		"a Secret for the environment": {"missing-secret-CreateContainerConfigError", nil, appv1.DiagnosisConfig, `secret "database" not found$`},
		"a Secret for a volume":        {volume, nil, appv1.DiagnosisMount, `secret "tls" not found$`},
		"mounted since":                {volume, func(r *recording) { r.then(r.pod().UID, "Normal", "Pulling") }, appv1.DiagnosisNotReady, "has not started yet$"},
		"a warning that holds nothing": {volume, func(r *recording) { r.then(r.pod().UID, "Warning", "DNSConfigForming") }, appv1.DiagnosisMount, `secret "tls"`},
		"no network":                   {volume, func(r *recording) { r.then(r.pod().UID, "Warning", "FailedCreatePodSandBox") }, appv1.DiagnosisSandbox, "cannot start .*: why$"},
		"a webhook denies":             {"webhook-denies-FailedCreate", nil, appv1.DiagnosisFailedCreate, "^Deployment web cannot create its Pods .*this team may run no Pods$"},
		"a webhook is down":            {down, nil, appv1.DiagnosisFailedCreate, `^DaemonSet web cannot create its Pods .*failed calling webhook "down.e2e.strata.dev"`},
		"it is back":                   {down, func(r *recording) { r.then(r.workload.GetUID(), "Normal", "SuccessfulCreate") }, "", "^$"},
		"a Job exits":                  {job, nil, appv1.DiagnosisError, `^Pod web-\S+ of Job web has failed: container main exited with code 3$`},
		"a Job's Pod is evicted":       {job, func(r *recording) { r.pod().Status.Reason, r.pod().Status.Message = "Evicted", "low on disk" }, "Evicted", "low on disk$"},
		"its next try runs": {job, func(r *recording) {
			r.pods = append(r.pods, *r.pod().DeepCopy())
			runningFor(0, 0)(r)
			r.pod().Name, r.pod().CreationTimestamp, r.pod().Status.Phase = "web-next", metav1.NewTime(now), corev1.PodRunning
		}, appv1.DiagnosisNotReady, "^Pod web-next of Job web is still running$"},
		"its sidecar was stopped": {job, func(r *recording) {
			r.pod().Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "proxy", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 143}}}}
		}, appv1.DiagnosisError, "container main exited with code 3$"},
		"a Job runs":                    {job, func(r *recording) { runningFor(0, 0)(r); r.pod().Status.Phase = corev1.PodRunning }, appv1.DiagnosisNotReady, "is still running$"},
		"a reverted StatefulSet":        {reverted, nil, appv1.DiagnosisOutdated, "^Pod web-0 of StatefulSet web keeps an earlier template until it is deleted, and " + cannotPull},
		"its Pod is current":            {reverted, func(r *recording) { r.set(r.pod().Labels["controller-revision-hash"], "status", "updateRevision") }, appv1.DiagnosisImagePull, cannotPull},
		"its controller will delete it": {reverted, func(r *recording) { r.set("Parallel", "spec", "podManagementPolicy") }, appv1.DiagnosisImagePull, cannotPull},
		"it would come back as it is":   {reverted, func(r *recording) { r.set(int64(1), "spec", "updateStrategy", "rollingUpdate", "partition") }, appv1.DiagnosisImagePull, cannotPull},
		"a bare Pod": {job, func(r *recording) {
			r.workload.Object, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(r.pod())
		},
			appv1.DiagnosisError, `^Pod web-\S+ has failed: container main exited with code 3$`},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			r := load(g, test.file)
			// The Pod that is not ready goes last.
			slices.SortStableFunc(r.pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
			if test.edit != nil {
				test.edit(r)
			}
			g.Expect(pods.Diagnose(r.workload, r, now)).To(And(HaveField("Reason", test.reason), HaveField("Message", MatchRegexp(test.message))))
		})
	}
}

func TestAWorkloadThatStillServesExplainsNoIllHealth(t *testing.T) {
	g := NewWithT(t)
	for file, unhealthy := range map[string]bool{"wrong-image-ImagePullBackOff": false, "crash-loop-CrashLoopBackOff": true} {
		u := load(g, file).workload
		g.Expect(pods.Unready(health.ObjectOf(u, ""), u)).To(BeTrue(), file)
		g.Expect(pods.Unhealthy(health.ObjectOf(u, ""), u)).To(Equal(unhealthy), file)
	}
}

func TestASecretIsHiddenBeforeItsMessageIsCut(t *testing.T) {
	const secret = "line one\nline two"
	shown := pods.Presentable(appv1.Diagnosis{Message: strings.Repeat("\x1b[2J"+secret, 500)}, strings.NewReplacer(secret, "*").Replace)
	NewWithT(t).Expect(shown.Message).To(And(HavePrefix(`\x1b[2J*`), Not(ContainSubstring("line")), Not(ContainSubstring("\x1b"))))
	NewWithT(t).Expect(len(shown.Message)).To(BeNumerically("<=", 800))
}
