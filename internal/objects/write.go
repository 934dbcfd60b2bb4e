package objects

import (
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/client-go/util/retry"

	"strata.dev/strata/internal/render"
)

// fieldManager is the helm command's, which lets either remove the fields that the other set.
const fieldManager = "helm"

func init() { kube.ManagedFieldsManager = fieldManager }

// write sends one object to the server, and returns its answer.
func (c *Client) write(ctx context.Context, f Found, clientSide bool) (written *unstructured.Unstructured, err error) {
	ctx = context.WithoutCancel(ctx)
	mapping, namespace, err := c.place(ctx, f.Wanted)
	if err != nil {
		return nil, err
	}
	wanted := render.WithOwnMetadata(f.Wanted)
	wanted.SetNamespace(namespace)
	// A namespace's quota answers concurrent writes with a conflict.
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		switch {
		// Only a create can generate a name.
		case f.Live == nil && (clientSide || wanted.GetName() == ""):
			written, err = c.create(ctx, wanted)
		case clientSide:
			written, err = c.patchClientSide(&resource.Info{Mapping: mapping, Namespace: namespace, Name: wanted.GetName()}, wanted)
		default:
			written, err = c.applyServerSide(ctx, wanted, f.Live)
		}
		return err
	})
	return written, err
}

func (c *Client) create(ctx context.Context, wanted *unstructured.Unstructured, dryRun ...string) (*unstructured.Unstructured, error) {
	mapping, namespace, err := c.place(ctx, wanted)
	if err != nil {
		return nil, err
	}
	wanted = render.WithOwnMetadata(wanted)
	wanted.SetNamespace(namespace)
	wanted.SetResourceVersion("")
	return c.Target.Dynamic().Resource(mapping.Resource).Namespace(namespace).
		Create(context.WithoutCancel(ctx), wanted, metav1.CreateOptions{FieldManager: fieldManager, DryRun: dryRun})
}

func (c *Client) applyServerSide(ctx context.Context, wanted, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	resource, err := c.resource(ctx, wanted)
	if err != nil {
		return nil, err
	}
	// What Helm once set client-side would otherwise stay when the chart drops it. The patch holds a resourceVersion,
	// so it needs the object as it is now.
	if migrate, _ := fieldsToMigrate(live); migrate != nil {
		if live, err = resource.Get(ctx, wanted.GetName(), metav1.GetOptions{}); err == nil {
			migrate, err = fieldsToMigrate(live)
		}
		if err == nil && migrate != nil {
			_, err = resource.Patch(ctx, wanted.GetName(), types.JSONPatchType, migrate, metav1.PatchOptions{FieldManager: fieldManager})
		}
		if err != nil {
			return nil, fmt.Errorf("handing its fields to server-side apply: %w", err)
		}
	}
	body, err := wanted.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return resource.Patch(ctx, wanted.GetName(), types.ApplyPatchType, body,
		metav1.PatchOptions{FieldManager: fieldManager, Force: new(true), FieldValidation: metav1.FieldValidationStrict})
}

func fieldsToMigrate(live *unstructured.Unstructured) ([]byte, error) {
	if live == nil {
		return nil, nil
	}
	return csaupgrade.UpgradeManagedFieldsPatch(live, sets.New(fieldManager), fieldManager)
}

// patchClientSide has Helm patch the object from each earlier form of it. Helm by itself compares only with the running
// revision, so reverting to that would leave in place whatever a failed upgrade had added.
func (c *Client) patchClientSide(at *resource.Info, wanted *unstructured.Unstructured) (_ *unstructured.Unstructured, err error) {
	version := at.Mapping.Resource.GroupVersion()
	config := c.Target.Config()
	config.ContentConfig = resource.UnstructuredPlusDefaultContentConfig()
	if config.GroupVersion, config.APIPath = &version, "/apis"; version.Group == "" {
		config.APIPath = "/api"
	}
	if at.Client, err = rest.RESTClientFor(config); err != nil {
		return nil, err
	}
	// Of a custom resource, Helm takes the original to be on the cluster, unless it is told to compare with the live one.
	patchFrom := func(original *unstructured.Unstructured, compareLive bool) (*unstructured.Unstructured, error) {
		from, to := *at, *at
		from.Object, to.Object = original, wanted.DeepCopy()
		_, err := new(kube.Client).Update(kube.ResourceList{&from}, kube.ResourceList{&to},
			kube.ClientUpdateOptionServerSideApply(false, false), kube.ClientUpdateOptionThreeWayMergeForUnstructured(compareLive))
		written, _ := to.Object.(*unstructured.Unstructured)
		return written, err
	}
	// An earlier form is forgotten only for a hook, or for an object that is applied again as it was.
	id := c.ID(wanted)
	var last *unstructured.Unstructured
	for _, manifest := range c.Unfinished {
		if original := manifest[id]; original != nil && original != forgotten && !equality.Semantic.DeepEqual(original, last) {
			if _, err := patchFrom(original, true); err != nil {
				return nil, err
			}
			last = original
		}
	}
	if original := c.Running[id]; original != nil && original != forgotten {
		return patchFrom(original, false)
	}
	return patchFrom(wanted, true)
}
