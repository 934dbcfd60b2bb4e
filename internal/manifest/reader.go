package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/text"
)

// The kinds that people write.
const (
	appKind     = "App"
	catalogKind = "Catalog"
	policyKind  = "AppPriority"
	windowKind  = "ChangeWindow"
)

var apiVersions = map[string]string{
	appKind:     appv1.GroupVersion.String(),
	catalogKind: appv1.GroupVersion.String(),
	policyKind:  priorityv1.GroupVersion.String(),
	windowKind:  priorityv1.GroupVersion.String(),
}

// reader sorts documents into a Set.
type reader struct {
	Set
	namespace string
	defined   map[identity]definition
}

type identity struct{ kind, namespace, name string }

type definition struct {
	at    Position
	index int
}

func (r *reader) file(name string, content []byte) {
	use := func(roots []*node, err *syntaxError) {
		if err != nil {
			r.Problems.Errorf(Position{name, err.line}, "%s", err.message)
		}
		for _, root := range roots {
			r.document(Source{name, root})
		}
	}
	text, err := decodeText(content)
	if err != nil {
		use(nil, err)
		return
	}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		// What only looks like JSON may be YAML's flow style, or a template.
		if roots, err := parseJSON(text); err == nil || strings.EqualFold(filepath.Ext(name), ".json") && !strings.Contains(text, "{{") {
			use(roots, err)
			return
		}
	}
	for linesBefore, document := range documents(text) {
		use(parseYAML(document, linesBefore))
	}
}

func (r *reader) document(source Source) {
	root := source.root
	apiVersion, kind := root.textAt("apiVersion"), root.textAt("kind")
	group, _, _ := strings.Cut(apiVersion, "/")
	switch {
	case root.template:
		r.Problems.Errorf(source.At(), "%s", unrendered(templateIn(root)))
	case root.kind == arrayKind:
		r.list(source.file, root)
	case strings.HasSuffix(kind, "List") && root.get("items") != nil:
		r.list(source.file, root.get("items"))
	case kind != "" && group != "" && peerGroups[PeerKind(kind)] == group:
		r.peer(PeerKind(kind), source)
	case apiVersion == "v1" && kind == "ConfigMap":
		r.values(source, &corev1.ConfigMap{})
	case apiVersion == "v1" && kind == "Secret":
		r.values(source, &corev1.Secret{})
	case apiVersions[kind] == "":
		r.unknownKind(source, apiVersion, kind)
	case apiVersions[kind] == apiVersion:
		r.object(kind, source)
	// Other projects have Apps and Catalogs too.
	case kind == policyKind || !strings.Contains(group, ".") || strings.Contains(group, "giantswarm") ||
		strings.Contains(group, "strata") || text.Closest(group, []string{appv1.GroupVersion.Group}) != "":
		r.Problems.Errorf(source.At("apiVersion"), "the apiVersion of %s is %s, not %q", kind, apiVersions[kind], excerpt(apiVersion))
		r.object(kind, source)
	}
}

func (r *reader) list(file string, items *node) {
	for _, item := range items.entries() {
		r.document(Source{file, item})
	}
}

// unknownKind skips other kinds, but not what was meant to be one of Strata's: its Apps would be missed in silence.
func (r *reader) unknownKind(source Source, apiVersion, kind string) {
	if apiVersion != apiVersions[appKind] && apiVersion != apiVersions[policyKind] {
		return
	}
	switch meant := text.Closest(kind, []string{appKind, catalogKind, policyKind, windowKind}); {
	case kind == "":
		r.Problems.Errorf(source.At(), "kind is missing")
	case meant != "" && kind != "AppCatalog":
		r.Problems.Errorf(source.At("kind"), "unknown kind %q; did you mean %s?", kind, meant)
	}
}

func (r *reader) peer(kind PeerKind, source Source) {
	if n := peerTemplate(source.root); n != nil {
		r.Problems.Errorf(Position{source.file, n.line}, "%s: %s", kind, unrendered(templateIn(n)))
		return
	}
	if p := readPeer(kind, source, r.namespace); p.Key.Name != "" {
		r.Peers = define(r, r.Peers, p, identity{string(kind), p.Key.Namespace, p.Key.Name}, source)
	}
}

func (r *reader) object(kind string, source Source) {
	c := &checker{
		file:     source.file,
		subject:  strings.TrimSpace(kind + " " + excerpt(source.root.textAt("metadata", "name"))),
		schema:   schemas()[kind],
		problems: &r.Problems,
	}
	content := c.checkRoot(source.root)
	switch kind {
	case appKind:
		if app := (&appv1.App{}); c.decode(source, content, app, r.namespace) {
			r.Apps = define(r, r.Apps, App{app, source}, identity{kind, app.Namespace, app.Name}, source)
		}
	case policyKind:
		// Without a priority there is no telling where the policy's layer would be.
		spec, _ := content["spec"].(map[string]any)
		if policy := (&priorityv1.AppPriority{}); c.decode(source, content, policy, "") && spec["priority"] != nil {
			r.Policies = define(r, r.Policies, Policy{policy, source}, identity{kind, "", policy.Name}, source)
		}
	case windowKind:
		if window := (&priorityv1.ChangeWindow{}); c.decode(source, content, window, "") {
			r.Windows = define(r, r.Windows, Window{window, source}, identity{kind, "", window.Name}, source)
		}
	case catalogKind:
		if catalog := (&appv1.Catalog{}); c.decode(source, content, catalog, r.namespace) {
			r.Inputs = append(r.Inputs, catalog)
		}
	}
}

// values keeps an object that may hold values. Most are other programs' business, so only who uses one hears of its faults.
func (r *reader) values(source Source, into client.Object) {
	encoded, err := json.Marshal(source.root.plain())
	if err == nil {
		err = json.Unmarshal(encoded, into)
	}
	into.SetName(source.root.textAt("metadata", "name"))
	into.SetNamespace(cmp.Or(source.root.textAt("metadata", "namespace"), r.namespace))
	// The error could quote a secret.
	if r.Inputs = append(r.Inputs, into); err != nil {
		if r.Unreadable == nil {
			r.Unreadable = map[client.Object]Position{}
		}
		r.Unreadable[into] = source.At()
	}
}

// define adds an object to its list, in place of an earlier one of the same name.
func define[T any](r *reader, list []T, object T, id identity, source Source) []T {
	earlier, repeated := r.defined[id]
	if !repeated {
		r.defined[id] = definition{source.At(), len(list)}
		return append(list, object)
	}
	r.Problems.Warnf(source.At(), "%s %s replaces the one at %s", id.kind, strings.TrimPrefix(id.namespace+"/"+id.name, "/"), earlier.at)
	r.defined[id] = definition{source.At(), earlier.index}
	list[earlier.index] = object
	return list
}

// decode fills a typed object and checks its metadata. It reports whether the object has a name to go by.
// An empty namespace means that the kind has none.
func (c *checker) decode(source Source, content map[string]any, into metav1.Object, namespace string) bool {
	encoded, err := json.Marshal(content)
	if err == nil {
		err = json.Unmarshal(encoded, into)
	}
	if err != nil {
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
