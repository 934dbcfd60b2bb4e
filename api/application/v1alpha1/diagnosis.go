package v1alpha1

// Diagnosis says why a workload or a hook of a release is not ready.
//
// +kubebuilder:object:generate=false
type Diagnosis struct {
	// Reason is the one that Kubernetes gives, such as ImagePullBackOff, CrashLoopBackOff, Unschedulable or FailedCreate.
	// Strata adds Outdated, NotReady and Forbidden.
	Reason DiagnosisReason `json:"reason"`
	// Message names the Pod and the cause. It quotes no log.
	Message string `json:"message"`
	// Object is the Pod, on the target cluster. Where there is none to read, it is the workload.
	Object ObjectReference `json:"object"`
	// Workload is the object of the release, or the hook, that the Pod belongs to.
	Workload ObjectReference `json:"workload"`
	// Container is the one at fault, if any.
	// +optional
	Container string `json:"container,omitempty"`
}

// DiagnosisReason is the kind of a Diagnosis.
type DiagnosisReason string

// The reasons that Strata sets or tests for. The kubelet's others are passed on as they are.
const (
	DiagnosisImagePull     DiagnosisReason = "ImagePullBackOff"
	DiagnosisCrashLoop     DiagnosisReason = "CrashLoopBackOff"
	DiagnosisOOMKilled     DiagnosisReason = "OOMKilled"
	DiagnosisConfig        DiagnosisReason = "CreateContainerConfigError"
	DiagnosisMount         DiagnosisReason = "FailedMount"
	DiagnosisSandbox       DiagnosisReason = "FailedCreatePodSandBox"
	DiagnosisNoNetwork     DiagnosisReason = "NetworkNotReady"
	DiagnosisUnschedulable DiagnosisReason = "Unschedulable"
	// DiagnosisError says that a container which is not restarted has failed.
	DiagnosisError DiagnosisReason = "Error"
	// DiagnosisFailedCreate says that the API server refuses the workload's Pods.
	DiagnosisFailedCreate DiagnosisReason = "FailedCreate"
	// DiagnosisOutdated says that a broken Pod is of an earlier template, and stays until someone deletes it.
	DiagnosisOutdated DiagnosisReason = "Outdated"
	// DiagnosisNotReady says that a Pod is starting, running or stopping, and shows no fault.
	DiagnosisNotReady DiagnosisReason = "NotReady"
	// DiagnosisForbidden says that Strata may not read what would tell.
	DiagnosisForbidden DiagnosisReason = "Forbidden"
)

// IsFault reports whether something was found to be wrong.
func (d Diagnosis) IsFault() bool {
	return d.Reason != "" && d.Reason != DiagnosisNotReady && d.Reason != DiagnosisForbidden
}
