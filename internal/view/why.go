package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/scheduler"
)

// Explanation leads from an App to the root of what it waits for.
type Explanation struct {
	ClusterNamespace string  `json:"clusterNamespace"`
	Cluster          string  `json:"cluster"`
	Layer            string  `json:"layer"`
	Release          Release `json:"release,omitzero"`
	// Chain begins with the App and ends with the root cause. Each step waits for the next.
	Chain []Step `json:"chain"`
	// Unhealthy is set if the App itself was Deployed and is not Healthy.
	Unhealthy bool `json:"unhealthy,omitempty"`
	// Fixes is empty if the App needs only time.
	Fixes []Fix `json:"fixes,omitempty"`
	// Warning names dependencies that have no effect, or a deadlock that the chain could not be followed to.
	Warning string `json:"warning,omitempty"`
	// Warnings are those of the App's status: what Strata did not do for it, or did in another way.
	Warnings []string `json:"warnings,omitempty"`
	// Limit says why this repeats the statuses. It is empty where the scheduler was asked.
	Limit string `json:"limit,omitempty"`
}

// Kind is what a Step is about.
type Kind string

// The kinds of Step.
const (
	KindApp         Kind = "App"
	KindLayer       Kind = "Layer"
	KindCluster     Kind = "Cluster"
	KindHelmRelease Kind = "HelmRelease"
	KindDeadlock    Kind = "Deadlock"
	// KindLack is something that does not exist, cannot be read, or is hidden from the reader.
	KindLack Kind = "Lack"
)

// Step is one link of a chain.
type Step struct {
	Kind      Kind            `json:"kind"`
	Namespace string          `json:"namespace,omitempty"`
	Name      string          `json:"name,omitempty"`
	State     string          `json:"state,omitempty"`
	Cause     scheduler.Cause `json:"cause,omitempty"`
	Tone      Tone            `json:"tone"`
	Message   string          `json:"message,omitempty"`
	// Error is the part of Message that the App's last attempt failed with, or that makes it unhealthy.
	Error string    `json:"error,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Diagnosis is what the App's Pods say. Message holds its message.
	Diagnosis appv1.Diagnosis `json:"diagnosis,omitzero"`
	// Until is when time alone ends this wait.
	Until time.Time `json:"until,omitzero"`
	// Progress says how much of a soak has passed.
	Progress string `json:"progress,omitempty"`
	// Others are what the step waits for beside the next one.
	Others []string `json:"others,omitempty"`

	// unhealthy is set if the step's trouble is ill health.
	unhealthy bool
}

// Subject names what the step is about.
func (s Step) Subject() string {
	switch s.Kind {
	case KindLayer, KindCluster, KindDeadlock:
		return strings.TrimSpace(strings.ToLower(string(s.Kind)) + " " + s.Name)
	case KindHelmRelease:
		return "HelmRelease " + s.Name
	case KindApp, KindLack:
	}
	return cmp.Or(s.Name, "outstanding")
}

// Gist is the part of Message that matters most.
func (s Step) Gist() string { return cmp.Or(s.Error, s.Message) }

// ErrNoApp says that there is no such App.
var ErrNoApp = errors.New("no such App")

// Why explains an App.
func (m *Model) Why(key types.NamespacedName) (Explanation, error) {
	a := m.app(key)
	if a == nil {
		return Explanation{}, m.absence(key)
	}
	t := m.newTrail()
	t.app(a, "")
	t.offerOverride(a)
	warnings := append(t.remedyWarnings(a), t.changeWarnings(a)...)
	c := a.layer.cluster
	if c.stopped != "" {
		warnings = append(warnings, "Strata is "+c.stopped)
		t.offerRestart(c)
	}
	e := Explanation{
		ClusterNamespace: c.key.Namespace, Cluster: c.key.Name, Layer: a.layer.Name, Chain: t.steps, Fixes: t.fixes,
		Warnings: warnings, Limit: c.limit, Unhealthy: a.unhealthy(), Release: a.release(),
	}
	if ignored := meta.FindStatusCondition(a.Status.Conditions, appv1.ConditionDependencyIgnored); ignored != nil {
		e.Warning = ignored.Message
	}
	if deadlock := c.reportedDeadlock(); deadlock != "" && a.cause != scheduler.NoCause && a.cause != scheduler.CauseBadDependency {
		e.Warning = "the cluster has a deadlock: " + deadlock
	}
	return e, nil
}

func (m *Model) absence(key types.NamespacedName) error {
	if !slices.Contains(m.Apps(key.Name), key) {
		return ErrNoApp
	}
	if member.IsHelmRelease(key.Name) {
		return fmt.Errorf("%s in %s is not ordered: no controller with --order-helmreleases has reported on its namespace", key.Name, key.Namespace)
	}
	var flags []string
	for _, c := range m.controllers {
		flags = append(flags, flagsOf(c.settings))
	}
	slices.Sort(flags)
	return fmt.Errorf("the App %s is not Strata's: it does not match %s", key, strings.Join(slices.Compact(flags), " or "))
}

// flagsOf returns the flags that limit which Apps a controller sees.
func flagsOf(settings priorityv1.Settings) string {
	var flags []string
	if settings.AppSelector != "" {
		flags = append(flags, "--app-selector="+settings.AppSelector)
	}
	if len(settings.WatchNamespaces) > 0 {
		flags = append(flags, "--watch-namespaces="+strings.Join(settings.WatchNamespaces, ","))
	}
	return strings.Join(flags, " ")
}
