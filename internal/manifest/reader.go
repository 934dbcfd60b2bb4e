package manifest

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/text"
)

// The kinds that people write.
const (
	appKind     = "App"
	appSetKind  = "AppSet"
	catalogKind = "Catalog"
	policyKind  = "AppPriority"
	windowKind  = "ChangeWindow"
)

var apiVersions = map[string]string{
	appKind:     appv1.GroupVersion.String(),
	catalogKind: appv1.GroupVersion.String(),
	policyKind:  priorityv1.GroupVersion.String(),
	appSetKind:  priorityv1.GroupVersion.String(),
	windowKind:  priorityv1.GroupVersion.String(),
}

// reader sorts documents into a Set.
type reader struct {
	Set
	namespace string
	defined   map[identity]definition
	// clashes are the pairs of entries that have been said to yield the same objects.
	clashes map[[2]*file]bool
}

type identity struct {
	kind    string
	key     types.NamespacedName
	applier PeerKey
}

func identityOf(kind string, object client.Object) identity {
	return identity{kind: kind, key: client.ObjectKeyFromObject(object)}
}

type definition struct {
	Source
	index int
}

func (r *reader) document(source Source) {
	root := source.root
	apiVersion, kind := root.textAt("apiVersion"), root.textAt("kind")
	group, _, _ := strings.Cut(apiVersion, "/")
	switch {
	case source.peerKind() != "":
		r.peer(source)
	case group == sourcev1.GroupVersion.Group:
		r.chartSource(kind, source)
	case apiVersion == "v1" && kind == "Namespace":
		r.namespaceObject(source)
	case apiVersion == "v1" && kind == "ConfigMap":
		r.values(source, &corev1.ConfigMap{})
	case apiVersion == "v1" && kind == "Secret":
		r.values(source, &corev1.Secret{})
	case group == appset.ClusterAPI[0].Group && kind == "Cluster":
		r.cluster(source)
		r.other(source, kind)
	case apiVersions[kind] == "":
		r.unknownKind(source, apiVersion, kind)
		r.other(source, kind)
	case apiVersions[kind] == apiVersion:
		r.object(kind, source)
	// Other projects have Apps and Catalogs too.
	case kind == policyKind || !strings.Contains(group, ".") || strings.Contains(group, "giantswarm") ||
		strings.Contains(group, "strata") || text.Closest(group, []string{appv1.GroupVersion.Group}) != "":
		r.Problems.Errorf(source.At("apiVersion"), "the apiVersion of %s is %s, not %q", kind, apiVersions[kind], excerpt(apiVersion))
		r.object(kind, source)
	}
}

// unknownKind skips other kinds, but not what was meant to be one of Strata's: its Apps would be missed in silence.
func (r *reader) unknownKind(source Source, apiVersion, kind string) {
	if apiVersion != apiVersions[appKind] && apiVersion != apiVersions[policyKind] {
		return
	}
	switch meant := text.Closest(kind, []string{appKind, appSetKind, catalogKind, policyKind, windowKind}); {
	case kind == "":
		r.Problems.Errorf(source.At(), "kind is missing")
	case meant != "" && kind != "AppCatalog":
		r.Problems.Errorf(source.At("kind"), "unknown kind %q; did you mean %s?", kind, meant)
	}
}

func (r *reader) peer(source Source) {
	p := readPeer(source, r.namespace)
	if p.Kind == HelmRelease {
		r.release(source)
	}
	for _, n := range peerTemplates(source.root) {
		at, found := Position{source.file, n.line}, templateIn(n)
		if source.entry == nil || found[0] != '$' {
			r.Problems.Errorf(at, "%s: %s", p.Kind, unrendered(found))
			return
		}
		// The value may well be in a Secret that only the cluster can read.
		r.Problems.Warnf(at, "%s %s: the input has no value for %s, so it is taken as written", p.Kind, p.Key.Name, excerpt(found))
	}
	switch {
	case p.Key.Name == "":
	// Dependencies add up, but an Application cannot be in two waves of one parent.
	case p.Kind == Application:
		r.Peers = define(r, r.Peers, p, identity{kind: string(p.Kind), key: p.Key, applier: source.applier}, source)
	default:
		r.Peers = append(r.Peers, p)
	}
}

func (r *reader) object(kind string, source Source) {
	c := &checker{
		file:     source.file,
		subject:  strings.TrimSpace(kind + " " + excerpt(source.root.textAt("metadata", "name"))),
		schema:   schemas()[kind],
		problems: &r.Problems,
		replaces: kind == appSetKind,
	}
	content := c.checkRoot(source.root)
	switch kind {
	case appKind:
		if app := (&appv1.App{}); c.decode(source, content, app, cmp.Or(source.namespace, r.namespace)) {
			r.Apps = define(r, r.Apps, App{app, source}, identityOf(kind, app), source)
		}
	case policyKind:
		// Without a priority there is no telling where the policy's layer would be.
		spec, _ := content["spec"].(map[string]any)
		if policy := (&priorityv1.AppPriority{}); c.decode(source, content, policy, "") && spec["priority"] != nil {
			r.Policies = define(r, r.Policies, Policy{policy, source}, identityOf(kind, policy), source)
		}
	case appSetKind:
		r.appSet(c, source, content)
	case windowKind:
		if window := (&priorityv1.ChangeWindow{}); c.decode(source, content, window, "") {
			r.Windows = define(r, r.Windows, Window{window, source}, identityOf(kind, window), source)
		}
	case catalogKind:
		if catalog := (&appv1.Catalog{}); c.decode(source, content, catalog, cmp.Or(source.namespace, r.namespace)) {
			r.Inputs = append(r.Inputs, catalog)
		}
	}
}

// values keeps an object that may hold values. Most are other programs' business, so only who uses one hears of its faults.
func (r *reader) values(source Source, into client.Object) {
	err := convert(source.root.plain(), into)
	source.name(into, r.namespace)
	// The error could quote a secret.
	if r.Inputs = append(r.Inputs, into); err != nil {
		if r.Unreadable == nil {
			r.Unreadable = map[client.Object]Position{}
		}
		r.Unreadable[into] = source.At()
	}
}

// define adds an object to its list, in place of an earlier one of the same name, and warns of that.
func define[T any](r *reader, list []T, object T, id identity, source Source) []T {
	name := strings.TrimPrefix(id.key.String(), "/")
	switch earlier, repeated := r.defined[id]; {
	case !repeated:
	case earlier.entry == nil || source.entry == nil || earlier.entry == source.entry && earlier.At() != source.At():
		r.Problems.Warnf(source.At(), "%s %s replaces the one at %s", id.kind, name, earlier.At())
	// Overlays share their bases, so only a difference is news, and one example of it will do.
	case !r.clashes[[2]*file{earlier.entry, source.entry}] && !reflect.DeepEqual(earlier.root.plain(), source.root.plain()):
		r.clashes[[2]*file{earlier.entry, source.entry}] = true
		r.Problems.Warnf(Position{File: source.entry.name}, "what this yields, such as %s %s, replaces what %s yields; give -f the folder of one cluster",
			id.kind, name, earlier.entry.name)
	}
	return replace(r, list, object, id, source)
}

// replace is define without the warning.
func replace[T any](r *reader, list []T, object T, id identity, source Source) []T {
	earlier, repeated := r.defined[id]
	if !repeated {
		r.defined[id] = definition{source, len(list)}
		return append(list, object)
	}
	r.defined[id] = definition{source, earlier.index}
	list[earlier.index] = object
	return list
}

// decode fills a typed object and checks its metadata. It reports whether the object has a name to go by.
// An empty namespace means that the kind has none.
func (c *checker) decode(source Source, content map[string]any, into metav1.Object, namespace string) bool {
	if err := convert(content, into); err != nil {
		c.errorf(source.root, "%v", err)
		return false
	}
	if namespace != "" {
		namespace = cmp.Or(into.GetNamespace(), namespace)
	}
	into.SetNamespace(namespace)
	for _, err := range validation.ValidateObjectMetaAccessor(into, namespace != "", validation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		c.metadataError(source, err)
	}
	return into.GetName() != ""
}

func (c *checker) metadataError(source Source, err *field.Error) {
	path := strings.Split(err.Field, ".")
	n := cmp.Or(source.root.get(path...), source.root.get("metadata"), source.root)
	value := fmt.Sprint(err.BadValue)
	if err.Type == field.ErrorTypeInvalid {
		for _, child := range n.children {
			if child.key == value || child.text == value {
				n = child
			}
		}
	}
	detail, _, _ := strings.Cut(err.Detail, " (e.g. ")
	switch {
	case n.faulty:
	case err.Type == field.ErrorTypeRequired:
		c.errorf(n, "%s is missing", err.Field)
	default:
		c.errorf(n, "%s has %q: %s", err.Field, excerpt(value), detail)
	}
}
