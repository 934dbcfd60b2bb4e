package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// report shows, after a failure, what Strata says and what reached the targets.
func (s *Scenario) report() {
	if !s.T.Failed() {
		return
	}
	// The test's own context has ended by now.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()

	var out strings.Builder
	for _, namespace := range []string{s.Namespace, s.TenantNamespace} {
		if err := describe(ctx, &out, s.Client, namespace); err != nil {
			fmt.Fprintln(&out, err)
		}
	}
	for _, target := range s.targets {
		fmt.Fprintf(&out, "--- what reached %s\n%s", target.ClusterName, target.Cluster.Recorder.Events(target.ReleaseNamespace))
	}
	if !s.own {
		fmt.Fprintf(&out, "--- the shared controller's log, where it mentions %s\n%s", s.ID, logTail(s.Controller.Log(), s.ID))
	}
	s.T.Logf("at %s:\n%s", time.Now().Format("15:04:05.000"), out.String())
}

func describe(ctx context.Context, out *strings.Builder, c client.Reader, namespace string) error {
	var apps appv1.AppList
	if err := c.List(ctx, &apps, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing Apps: %w", err)
	}
	for i := range apps.Items {
		app := &apps.Items[i]
		fmt.Fprintf(out, "--- App %s/%s, generation %d: %s\n", namespace, app.Name, app.Generation, readyOf(app))
		if !isDeployed(app) || app.Status.Delivery.Unhealthy != "" || app.Status.Healthy().Reason != appv1.ReasonHealthy {
			fmt.Fprintf(out, "%s\n", oneLine(app.Status))
		}
	}
	var clusters priorityv1.ClusterLayersList
	if err := c.List(ctx, &clusters, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing ClusterLayers: %w", err)
	}
	for i := range clusters.Items {
		fmt.Fprintf(out, "--- ClusterLayers %s/%s\n%s\n", namespace, clusters.Items[i].Name, oneLine(clusters.Items[i].Status))
	}
	return nil
}

func oneLine(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return strings.ReplaceAll(string(text), `"`, "")
}

// logTail returns the last lines that hold the text.
func logTail(log, text string) string {
	const limit = 40
	var lines []string
	for line := range strings.Lines(log) {
		if strings.Contains(line, text) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-limit):], "")
}
