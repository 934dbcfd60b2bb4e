package monitor

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/internal/judge"
	"strata.dev/strata/pkg/health"
)

// accept is a step at which the layer turns out to be stable, and gone one at which the object is deleted.
const accept, gone = "accept", "gone"

func pods(kind string, available, desired int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: x}, spec: {replicas: %[2]d},
  status: {desiredNumberScheduled: %[2]d, readyReplicas: %[3]d, availableReplicas: %[3]d, numberReady: %[3]d, numberAvailable: %[3]d}}`,
		kind, desired, available)
}

func withCondition(apiVersion, kind, condition, status string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: x}, status: {conditions: [{type: %s, status: %q}]}}`, apiVersion, kind, condition, status)
}

func TestTheHealthOfAnObject(t *testing.T) {
	deployment := func(available, desired int) string { return pods("Deployment", available, desired) }
	daemons := func(available, desired int) string { return pods("DaemonSet", available, desired) }
	job := func(condition string) string { return withCondition("batch/v1", "Job", condition, "True") }
	widget := func(ready string) string { return withCondition("example.com/v1", "Widget", "Ready", ready) }
	for name, test := range map[string]struct {
		steps []string
		want  string
	}{
		"half of the Pods are a loss":            {[]string{deployment(4, 4), deployment(2, 4)}, "lost"},
		"until that is accepted":                 {[]string{deployment(4, 4), deployment(2, 4), accept}, ""},
		"another loss counts again":              {[]string{deployment(4, 4), deployment(3, 4), accept, deployment(2, 4)}, "lost"},
		"accepted losses add up":                 {[]string{deployment(4, 4), deployment(2, 4), accept, deployment(1, 4), accept}, "failing"},
		"scaling up is none":                     {[]string{deployment(2, 2), deployment(2, 10)}, ""},
		"nor is scaling to zero":                 {[]string{deployment(2, 2), deployment(0, 0)}, ""},
		"a DaemonSet lacks one node":             {[]string{daemons(9, 10), accept}, ""},
		"a DaemonSet's first Pod does not start": {[]string{daemons(0, 0), daemons(0, 1), accept}, "failing"},
		"a workload is deleted":                  {[]string{deployment(1, 1), gone}, "missing"},
		"a resource is not ready":                {[]string{widget("True"), widget("False")}, "failing"},
		"a resource is deleted":                  {[]string{widget("True"), gone}, "missing"},
		"a Job is cleaned up":                    {[]string{job("Complete"), gone}, ""},
		"a Job runs":                             {[]string{job("Other")}, ""},
		"a Job has failed":                       {[]string{job("Failed")}, "failing"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var o *object
			for _, step := range test.steps {
				switch u := (&unstructured.Unstructured{}); step {
				case accept:
					o.accept()
				case gone:
					o.see(nil)
				default:
					if g.Expect(yaml.Unmarshal([]byte(step), u)).To(Succeed()); o == nil {
						o = &object{Object: health.ObjectOf(u, "")}
						o.replicas = judge.NewReplicas(o.Replicas)
					}
					o.see(u)
				}
			}
			got := ""
			for _, level := range [][2]string{{"lost", o.lost}, {"failing", o.failing}, {"missing", o.missing}} {
				if level[1] != "" {
					got = level[0]
				}
			}
			g.Expect(got).To(Equal(test.want))
		})
	}
}
