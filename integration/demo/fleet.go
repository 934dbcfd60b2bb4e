package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/bootstrap"
	"strata.dev/strata/integration/localcluster"
)

// What examples/fleet holds, and the version that its first entry is upgraded to.
const (
	fleetNamespace = "org-fleet"
	appSet         = "default-apps"
	upgraded       = "cilium"
	nextVersion    = "1.1.0"
	soak           = 4 * time.Second
)

// fleet lists the clusters, staging first.
var fleet = []string{"staging-1", "prod-1", "prod-2"}

// applyFleet creates examples/fleet. Its clusters all lead to the local one, where each gets a namespace of its name.
func (d *demo) applyFleet(ctx context.Context, example *bootstrap.Example) error {
	for _, chart := range example.Charts {
		next := chart.With("Chart.yaml", strings.Replace(chart.Files["Chart.yaml"], "version: "+chart.Version, "version: "+nextVersion, 1))
		next.Version = nextVersion
		example.Repository.Add(next)
	}
	root, err := localcluster.RepositoryRoot()
	if err != nil {
		return err
	}
	files, err := filepath.Glob(filepath.Join(root, "examples", "fleet", "*.yaml"))
	for i := 0; i < len(files) && err == nil; i++ {
		var objects []client.Object
		objects, err = bootstrap.ReadObjects(files[i], d.cluster.Client.Scheme())
		for _, object := range objects {
			switch o := object.(type) {
			case *appv1.Catalog:
				o.Spec.Repositories[0].URL = example.Repository.URL
			case *corev1.Secret:
				o.StringData["value"] = string(d.cluster.Kubeconfig)
			case *priorityv1.AppSet:
				for i := range o.Spec.Apps {
					spec := &o.Spec.Apps[i].Spec
					spec.Raw = bytes.ReplaceAll(spec.Raw, []byte("kube-system"), []byte("${cluster.name}"))
				}
			}
			err = errors.Join(err, d.cluster.Client.Create(ctx, object))
		}
	}
	return err
}

// showPromotion edits the AppSet once, shows the upgrade on its way, and checks its order against the recorder.
func (d *demo) showPromotion(ctx context.Context) error {
	for _, cluster := range fleet {
		command := d.strata(ctx, "wait", cluster, "-n", fleetNamespace, "--timeout="+timeout.String())
		if command.Stdout = nil; command.Run() != nil {
			return fmt.Errorf("the cluster %s did not come up", cluster)
		}
	}
	step(fmt.Sprintf("Meanwhile the AppSet %s has brought up %s. One edit takes %s to %s", appSet, strings.Join(fleet, ", "), upgraded, nextVersion))
	began := time.Now()
	edit := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/apps/0/spec/version", "value": %q}]`, nextVersion)
	if err := d.cluster.Client.Patch(ctx, &priorityv1.AppSet{ObjectMeta: metav1.ObjectMeta{Name: appSet}}, client.RawPatch(types.JSONPatchType, edit)); err != nil {
		return err
	}
	for _, stage := range [][]string{fleet[:1], fleet[1:]} {
		for _, cluster := range stage {
			if err := d.awaitUpgrade(ctx, cluster); err != nil {
				return err
			}
		}
		step("strata versions " + upgraded)
		if err := d.strata(ctx, "versions", upgraded, "-n", fleetNamespace).Run(); err != nil {
			return err
		}
	}

	step("What reached the clusters, in time since the edit")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "CLUSTER\tUPGRADED\tREADY")
	var soaked time.Time
	for i, cluster := range fleet {
		if err := d.cluster.Recorder.Sync(ctx, cluster); err != nil {
			return err
		}
		events := d.cluster.Recorder.Events(cluster).Of(upgraded).Workloads()
		written, ready := events.Type(localcluster.Restarted).First().Time, events.Type(localcluster.Ready).Last().Time
		_, _ = fmt.Fprintf(table, "%s\t%.1fs\t%.1fs\n", cluster, written.Sub(began).Seconds(), ready.Sub(began).Seconds())
		if i == 0 {
			soaked = ready.Add(soak)
		} else if written.Before(soaked) {
			return fmt.Errorf("%s was not upgraded after the soak of %s", cluster, fleet[0])
		}
	}
	return table.Flush()
}

func (d *demo) awaitUpgrade(ctx context.Context, cluster string) error {
	key := client.ObjectKey{Namespace: fleetNamespace, Name: cluster + "-" + upgraded}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		var app appv1.App
		err := d.cluster.Client.Get(ctx, key, &app)
		return app.Status.Version == nextVersion && app.Status.Ready().Status == metav1.ConditionTrue, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the upgrade of %s: %w", key.Name, err)
	}
	return nil
}
