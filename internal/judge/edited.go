package judge

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Edited says, in words that follow its name, that a workload's Pod template no longer holds what the manifest does,
// or returns "". Problem includes it. It needs the object's spec.template and managedFields.
//
// A value that differs is no edit while Helm owns the field: admission webhooks and the API server change what Helm
// sends without taking it over. So does `helm rollback`, which only Helm's records show.
func (r Rules) Edited(u *unstructured.Unstructured) string {
	if u == nil || r.template == (unique.Handle[digest]{}) || r.ignored() {
		return ""
	}
	held := map[node]bool{}
	walk("", field[any](u.Object, "spec", "template"), 0, func(n node) { held[n] = true })
	var owners *ownership
	var paths []uint32
	for n := range r.template.Value().nodes {
		if paths = append(paths[:n.depth], n.path); n.value == 0 || held[n] {
			continue
		}
		if owners == nil {
			owners = ownershipOf(u)
		}
		if edit := owners.editOf(paths); edit != "" {
			return "no longer has the Pod template of its release: " + edit
		}
	}
	return ""
}

// node is a field of a Pod template, by the hashes of its path and its value. The value is 0 unless it is a scalar.
type node struct {
	depth       uint8
	path, value uint32
}

// digest is the nodes of a template, each before those within it. It is small, and holds no secret.
type digest string

const nodeSize = 9

var seed = maphash.MakeSeed()

func hash(text string) uint32 { return uint32(maphash.String(seed, text)>>32) | 1 }

func digestOf(workload *unstructured.Unstructured) digest {
	// The way through the type drops unknown fields and normalises quantities, as the API server does.
	var typed corev1.PodTemplateSpec
	if runtime.DefaultUnstructuredConverter.FromUnstructured(field[map[string]any](workload.Object, "spec", "template"), &typed) != nil {
		return "" // The API server refuses it too.
	}
	delete(typed.Annotations, "kubectl.kubernetes.io/restartedAt")
	template, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&typed)
	var packed []byte
	walk("", template, 0, func(n node) {
		packed = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(append(packed, n.depth), n.path), n.value)
	})
	return digest(packed)
}

func (d digest) nodes(yield func(node) bool) {
	for b := range slices.Chunk([]byte(d), nodeSize) {
		if !yield(node{b[0], binary.BigEndian.Uint32(b[1:]), binary.BigEndian.Uint32(b[5:])}) {
			return
		}
	}
}

// walk gives the items of a list no index, so that adding one changes no other.
func walk(path string, value any, depth uint8, visit func(node)) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		visit(node{depth: depth, path: hash(path)})
		for _, name := range slices.Sorted(maps.Keys(value)) {
			walk(path+"."+name, value[name], depth+1, visit)
		}
	case []any:
		visit(node{depth: depth, path: hash(path)})
		for _, item := range value {
			walk(path+keyOf(item), item, depth+1, visit)
		}
	default:
		if value != "" { // An empty value is left for others to fill in.
			visit(node{depth, hash(path), hash(fmt.Sprint(value))})
		}
	}
}

// keyOf names an item of a list. It gives the same for the item and for its key in managedFields.
func keyOf(item any) string {
	for _, name := range []string{"mountPath", "devicePath", "containerPort", "ip", "topologyKey", "name"} {
		if key := field[any](item, name); key != nil {
			return fmt.Sprintf("[%v]", key)
		}
	}
	return "[]"
}

// ownership is who owns the fields of a Pod template.
type ownership struct {
	// edits holds, by the hash of its path, who has changed a field. It is "" for a field that is Helm's, or may be changed.
	edits map[uint32]string
	// applied and updated say whether Helm has written the object server-side, and client-side.
	applied, updated bool
}

func ownershipOf(u *unstructured.Unstructured) *ownership {
	o := &ownership{edits: map[uint32]string{}}
	for _, entry := range u.GetManagedFields() {
		var fields map[string]any
		if entry.Subresource != "" || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		template, byHand := field[map[string]any](fields, "f:spec", "f:template"), strings.HasPrefix(entry.Manager, "kubectl")
		// A release that was adopted may have been installed by any program that embeds Helm.
		helm := entry.Manager == "helm" || entry.Manager == "helm-controller" ||
			!byHand && field[any](fields, "f:metadata", "f:annotations", "f:meta.helm.sh/release-name") != nil
		if helm {
			o.applied = o.applied || entry.Operation == metav1.ManagedFieldsOperationApply
			o.updated = o.updated || entry.Operation == metav1.ManagedFieldsOperationUpdate && template != nil
		}
		eachOwned("", template, func(path string) {
			// Vertical autoscalers set a container's resources.
			if helm || !byHand && strings.Contains(path, "].resources.") {
				o.edits[hash(path)] = ""
			} else if _, known := o.edits[hash(path)]; !known {
				o.edits[hash(path)] = entry.Manager + " has changed " + path[1:]
			}
		})
	}
	return o
}

// eachOwned visits the paths of the fields that are owned as a whole.
func eachOwned(path string, fields map[string]any, visit func(path string)) {
	if len(fields) == 0 && path != "" {
		visit(path)
	}
	for step := range fields {
		var key any
		if name, ok := strings.CutPrefix(step, "f:"); ok {
			eachOwned(path+"."+name, field[map[string]any](fields, step), visit)
		} else if item, ok := strings.CutPrefix(step, "k:"); ok && json.Unmarshal([]byte(item), &key) == nil {
			eachOwned(path+keyOf(key), field[map[string]any](fields, step), visit)
		}
	}
}

// editOf says who has taken away the value at the last of these nested paths, or returns "" if nobody has.
func (o *ownership) editOf(paths []uint32) string {
	for _, path := range slices.Backward(paths) {
		if edit, owned := o.edits[path]; owned {
			return edit
		}
	}
	// Client-side, a field that an older server does not know is missing in just the same way.
	if o.applied && !o.updated {
		return "someone has removed a field"
	}
	return ""
}
