package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/internal/bootstrap"
	"strata.dev/strata/integration/localcluster"
)

// shop is the customer's App that needs a CRD from core.
const shop = bootstrap.ClusterName + "-shop"

// showRollout follows the layers until the cluster is up, and then checks the order against the recorder.
func (d *demo) showRollout(ctx context.Context, example *bootstrap.Example, began time.Time) error {
	step("strata wait " + bootstrap.ClusterName)
	if err := d.strata(ctx, "wait", bootstrap.ClusterName, "-n", bootstrap.Namespace, "--timeout="+timeout.String()).Run(); err != nil {
		return fmt.Errorf("the cluster did not come up: %w", err)
	}
	if err := example.CheckOrder(ctx); err != nil {
		return err
	}

	step("What reached the cluster, in time since the apply")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "LAYER\tAPPS\tFIRST WRITE\tALL READY")
	for _, layer := range example.Layers {
		events := example.Events().Of(layer.Releases...)
		_, _ = fmt.Fprintf(table, "%s\t%d\t%.1fs\t%.1fs\n", layer.Name, len(layer.Releases),
			events.First().Time.Sub(began).Seconds(), events.Type(localcluster.Ready).Last().Time.Sub(began).Seconds())
	}
	return table.Flush()
}

// showFailure waits for the shop to fail, as it must when nothing puts its CRD first. It always returns an error.
func (d *demo) showFailure(ctx context.Context) error {
	step("With no policies, all Apps start at once")
	var app appv1.App
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		err := d.cluster.Client.Get(ctx, client.ObjectKey{Namespace: bootstrap.Namespace, Name: shop}, &app)
		reason := appv1.Reason(app.Status.Ready().Reason)
		return reason == appv1.ReasonFailed || reason == appv1.ReasonDeployed, err
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", shop, err)
	}
	if ready := app.Status.Ready(); appv1.Reason(ready.Reason) == appv1.ReasonFailed {
		fmt.Printf("\n%s is %s: %s\n\n", shop, ready.Reason, ready.Message)
		return errors.New("the shop was installed before the CRD that it needs. Strata would retry it; with the policies it never fails")
	}
	return errors.New("the shop's CRD happened to be installed first this time")
}
