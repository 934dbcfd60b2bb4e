package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/integration/localcluster"
)

// The custom kinds. The clusters share an API server, so each has an API group of its own.
const (
	// route lies in the templates of dns. The crds/ of shop holds an older copy, which lacks a field.
	route = "Route"
	// tunnel moves between the templates and the crds/ of cni with each version.
	tunnel = "Tunnel"

	// holder is the release that holds an object of each kind. byHand names those that no release holds.
	holder = "logs"
	byHand = "by-hand"

	oldFields = "host: {type: string}"
	allFields = oldFields + ", retries: {type: integer}"
)

func crdManifest(cluster, kind, fields string) string {
	return localcluster.CRD(cluster+".example.com", kind, "{type: object, properties: {spec: {type: object, properties: {"+fields+"}}}}")
}

func objectManifest(cluster, kind, name string) string {
	return fmt.Sprintf("apiVersion: %[1]s.example.com/v1\nkind: %[2]s\nmetadata: {namespace: %[1]s, name: %[3]s}\nspec: {host: shop, retries: 3}\n", cluster, kind, name)
}

// customFiles returns what the member's chart has of the custom kinds in a round.
func (m *member) customFiles(round int) map[string]string {
	switch m.release {
	case "dns":
		return map[string]string{"templates/routes.yaml": crdManifest(m.cluster, route, allFields)}
	case "shop":
		return map[string]string{"crds/routes.yaml": crdManifest(m.cluster, route, oldFields)}
	case "cni":
		return map[string]string{[]string{"crds", "templates"}[round%2] + "/tunnels.yaml": crdManifest(m.cluster, tunnel, allFields)}
	case holder:
		return map[string]string{
			"templates/route.yaml":  objectManifest(m.cluster, route, holder),
			"templates/tunnel.yaml": objectManifest(m.cluster, tunnel, holder),
		}
	}
	return nil
}

var customKinds = []string{route, tunnel}

// custom follows the CRDs and their objects from round to round.
type custom struct {
	// uids holds what was there after the last round, by manifest.
	uids map[string]types.UID
}

// forget is for a cluster that has been wiped.
func (c *custom) forget(cluster string) {
	maps.DeleteFunc(c.uids, func(manifest string, _ types.UID) bool { return strings.Contains(manifest, cluster+".example.com") })
}

// look returns what the target has of all that must be there, by manifest. What is missing is nil.
func (c *custom) look(ctx context.Context, target client.Client, installed bool) (map[string]*unstructured.Unstructured, error) {
	found := map[string]*unstructured.Unstructured{}
	for _, cluster := range clusters {
		for _, kind := range customKinds {
			found[crdManifest(cluster, kind, allFields)] = nil
			if installed {
				found[objectManifest(cluster, kind, holder)] = nil
			}
			// These come after the first install or a wipe, and from then on no teardown may take their CRDs.
			manifest := objectManifest(cluster, kind, byHand)
			if found[manifest] = nil; c.uids[manifest] == "" {
				if err := target.Create(ctx, parse(manifest)); client.IgnoreAlreadyExists(err) != nil {
					return nil, err
				}
			}
		}
	}
	for manifest := range found {
		object := parse(manifest)
		switch err := target.Get(ctx, client.ObjectKeyFromObject(object), object); {
		case err == nil:
			found[manifest] = object
		case !apierrors.IsNotFound(err) && !apimeta.IsNoMatchError(err):
			return nil, err
		}
	}
	return found, nil
}

// judge fails if anything was lost since the last round. No chart changes the spec of a CRD or an object, so a second
// generation shows even a loss that has been made good since.
func (c *custom) judge(found map[string]*unstructured.Unstructured) error {
	uids := map[string]types.UID{}
	for _, manifest := range slices.Sorted(maps.Keys(found)) {
		wanted, object := parse(manifest), found[manifest]
		name := wanted.GetKind() + " " + strings.TrimPrefix(client.ObjectKeyFromObject(wanted).String(), "/")
		switch {
		case object == nil || object.GetDeletionTimestamp() != nil:
			return fmt.Errorf("%s was deleted", name)
		case c.uids[manifest] != "" && c.uids[manifest] != object.GetUID():
			return fmt.Errorf("%s was deleted and created again", name)
		case object.GetGeneration() != 1 || !equality.Semantic.DeepDerivative(wanted.Object["spec"], object.Object["spec"]):
			return fmt.Errorf("%s lost a field; at generation %d it has %v", name, object.GetGeneration(), object.Object["spec"])
		}
		uids[manifest] = object.GetUID()
	}
	c.uids = uids
	return nil
}

// touchCRDs is for after a restart. kube-apiserver establishes a CRD only on an update, so one that the kill caught
// halfway would wait five minutes for a resync.
func touchCRDs(ctx context.Context, target client.Client) error {
	touch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{"touched":"%d"}}}`, time.Now().UnixNano()))
	for _, cluster := range clusters {
		for _, kind := range customKinds {
			if err := target.Patch(ctx, parse(crdManifest(cluster, kind, allFields)), touch); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("touching a CRD: %w", err)
			}
		}
	}
	return nil
}

func parse(manifest string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	utilruntime.Must(yaml.Unmarshal([]byte(manifest), object))
	return object
}
