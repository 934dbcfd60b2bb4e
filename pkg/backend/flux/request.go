package flux

import (
	"context"
	"fmt"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// request follows one request that Flux reconcile an object now.
type request struct {
	made bool
	// handledBefore tells an answer from the lack of one. Comparing with our own token would not do: the Apps
	// that share a source overwrite each other's.
	handledBefore string
}

// pending reports whether the request has been made and not answered, given the object's lastHandledReconcileAt.
func (r request) pending(handled string) bool { return r.made && handled == r.handledBefore }

// ask makes the request, unless it has been made. It joins one of someone else's that Flux has yet to handle.
func (r *request) ask(ctx context.Context, c client.Client, object client.Object, handled string) error {
	if r.made {
		return nil
	}
	*r = request{made: true, handledBefore: handled}
	if asked := object.GetAnnotations()[fluxmeta.ReconcileRequestAnnotation]; asked != "" && asked != handled {
		return nil
	}
	// The patch writes its answer into the object, which is shared.
	asking, _ := object.DeepCopyObject().(client.Object)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, fluxmeta.ReconcileRequestAnnotation, newToken())
	return wrap(c.Patch(ctx, asking, client.RawPatch(types.MergePatchType, patch)), "asking Flux to reconcile %s", client.ObjectKeyFromObject(object))
}

func newToken() string { return time.Now().UTC().Format(time.RFC3339Nano) }
