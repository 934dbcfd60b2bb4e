package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/config/crd"
)

const (
	cleanApp = `apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: web
spec:
  catalog: shop
  name: nginx
  namespace: shop
  version: 1.2.3
`
	cleanPolicy = `apiVersion: apppriority.application.giantswarm.io/v1alpha1
kind: AppPriority
metadata:
  name: core
spec:
  priority: 100
`
)

func read(t testing.TB, text string) *Set {
	t.Helper()
	set, err := Read([]string{Stdin}, strings.NewReader(text), "default")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return set
}

func appWith(old, replacement string) string { return strings.Replace(cleanApp, old, replacement, 1) }

func TestFaultsAreNamedWithTheirLine(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for name, test := range map[string]struct{ text, want string }{
		"version as a fraction":     {appWith("1.2.3", "1.10"), `stdin:9: App web: spec.version must be a string, but unquoted 1.10 is read as the number 1.1; put it in quotes: "1.10"`},
		"version as a whole number": {appWith("1.2.3", "2.0"), `stdin:9: App web: spec.version must be a string, but unquoted 2.0 is read as the number 2;`},
		"label as a boolean":        {appWith("  name: web\n", "  name: web\n  labels: {public: no}\n"), `stdin:5: App web: metadata.labels.public must be a string, but unquoted no is read as the boolean false`},
		"no version":                {appWith("  version: 1.2.3\n", ""), "stdin:5: App web: spec.version is missing"},
		"null version":              {appWith("1.2.3", ""), "stdin:9: App web: spec.version is missing"},
		"no name":                   {appWith("  name: web\n", "  labels: {}\n"), "stdin:3: App: metadata.name is missing"},
		"bad name":                  {appWith("web", "Web_1"), `stdin:4: App Web_1: metadata.name has "Web_1": a lowercase RFC 1123 subdomain`},
		"bad label":                 {appWith("  name: web\n", "  name: web\n  labels:\n    a: b\n    c: d e\n"), `stdin:7: App web: metadata.labels has "d e"`},
		"tab":                       {appWith("  namespace", "\tnamespace"), "stdin:8: a tab is used for indentation"},
		"tab after spaces":          {cleanApp + "  install:\n  \ttimeout: 1m\n", "stdin:11: a tab is used for indentation"},
		"tab in a later document":   {cleanPolicy + "---\n" + appWith("  name: web", "\tname: web"), "stdin:11: a tab is used for indentation"},
		"template as a value":       {appWith("1.2.3", "{{ .Values.version }}"), "stdin:9: App web: spec.version holds an unrendered template"},
		"template in quotes":        {appWith("1.2.3", `"{{ .Values.version }}"`), "stdin:9: App web: spec.version holds an unrendered template {{ .Values.version }}"},
		"template as a prefix":      {appWith("web", "{{ .Release.Name }}-web"), "stdin:4: unrendered template {{ .Release.Name }}; render"},
		"template as a line":        {"# comment\n{{- if .Values.on }}\n" + cleanApp + "{{- end }}\n", "stdin:2: unrendered template {{- if .Values.on }}"},
		"template as a document":    {cleanApp + "---\n{{ include \"apps\" . }}\n", "stdin:11: unrendered template"},
		"template with quotes":      {appWith("1.2.3", `"{{ include "v" . }}"`), `stdin:9: unrendered template {{ include "v" . }}`},
		"template in values":        {cleanApp + "  values:\n    a: {{ b }}\n", "stdin:11: App web: spec.values holds an unrendered template"},
		"variable":                  {appWith("web", "${cluster}-web"), "stdin:4: App ${cluster}-web: metadata.name holds an unrendered template ${cluster}; substitute"},
		"placeholder":               {appWith("namespace: shop", "namespace: <TEAM>"), "stdin:8: App web: spec.namespace holds an unrendered template <TEAM>; fill it in"},
		"bad indentation":           {appWith("  version", " version"), "stdin:9: invalid YAML"},
		"open quote":                {appWith("nginx", `"nginx`), "stdin:7: invalid YAML"},
		"fault beside a template":   {"data:\n  a: |\n    {{ b }}\n    \tc\n  d: \"{{ e }}\"\n f: g\n", "stdin:6: invalid YAML"},
		"Latin-1":                   {appWith("nginx", "nginx # caf\xe9"), "stdin:7: this is not UTF-8"},
		"alias bomb":                {bomb, "YAML aliases expand"},
		"aliases of a long string":  {"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 2000) + "]\n", "YAML aliases expand"},
		"aliases of a long key":     {"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("{*a : 1},", 2000) + "]\n", "YAML aliases expand"},
		"alias loop":                {"a: &a [*a]\n", "stdin:1: the document is nested"},
		"American spelling":         {cleanPolicy + "  stabilizationDelay: 30s\n", "stdin:7: AppPriority core: unknown field spec.stabilizationDelay; did you mean stabilisationDelay?"},
		"wrong case":                {cleanApp + "  extraconfigs: []\n", "stdin:10: App web: unknown field spec.extraconfigs; did you mean extraConfigs?"},
		"misspelt required field":   {appWith("  version:", "  verison:"), "stdin:9: App web: unknown field spec.verison; did you mean version?"},
		"misplaced field":           {cleanPolicy + "  batchSize: 2\n", "stdin:7: AppPriority core: unknown field spec.batchSize; did you mean spec.strategy.batchSize?"},
		"misspelt kind":             {appWith("kind: App", "kind: app"), `stdin:2: unknown kind "app"; did you mean App?`},
		"no kind":                   {appWith("kind: App\n", ""), "stdin:1: kind is missing"},
		"wrong group":               {strings.Replace(cleanPolicy, "apppriority.", "", 1), "stdin:1: the apiVersion of AppPriority is apppriority.application.giantswarm.io/v1alpha1"},
		"delay without a unit":      {cleanPolicy + "  stabilisationDelay: 30\n", `stdin:7: AppPriority core: spec.stabilisationDelay must be a length of time in ms, s, m or h, such as 90s, not "30"`},
		"unknown gate":              {cleanPolicy + "  gate: always\n", `stdin:7: AppPriority core: spec.gate must be Always or Bootstrap, not "always"`},
		"list as a string":          {cleanPolicy + "  clusters: prod\n", `stdin:7: AppPriority core: spec.clusters must be a list, not the string "prod"`},
		"recreate on an uninstall":  {cleanApp + "  uninstall: {recreate: true}\n", "spec.uninstall: recreate belongs under upgrade"},
		"batch without a type":      {cleanPolicy + "  strategy:\n    batchSize: 2\n", "stdin:7: AppPriority core: spec.strategy: batchSize needs type: InBatches"},
		"repeated field":            {cleanApp + "  version: 2.0.0\n", "stdin:10: App web: spec.version is set again, which replaces line 9"},
		"repeated object":           {cleanApp + "---\n" + cleanApp, "stdin:11: App default/web replaces the one at stdin:1"},
		"fault in JSON":             {"{\n\t\"apiVersion\": \"apppriority.application.giantswarm.io/v1alpha1\", \"kind\": \"AppPriority\",\n\t\"metadata\": {\"name\": \"core\"},\n\t\"spec\": {\n\t\t\"priority\": \"1\"}}", "stdin:5: AppPriority core: spec.priority must be a whole number"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, text := range []string{test.text, byteOrderMark + strings.ReplaceAll(test.text, "\n", "\r\n")} {
				NewWithT(t).Expect(read(t, text).Problems).To(ConsistOf(WithTransform(Problem.String, ContainSubstring(test.want))))
			}
		})
	}
}

func TestWhatOnlyLooksOddIsRead(t *testing.T) {
	for name, text := range map[string]string{
		"templates for other tools": appWith("  name: web\n", "  name: web\n  annotations: {alert: '{{ $labels.pod }}'}\n") + "  values: {host: '{{ .Release.Name }}-${HOME}'}\n",
		"a range":                   appWith("1.2.3", `">=1.0.0 <2.0.0"`),
		"a date as the version":     appWith("1.2.3", "2024-05-01"),
		"nulls":                     appWith("  name: web\n", "  name: web\n  annotations:\n  creationTimestamp: null\n") + "  config:\n    secret:\n",
		"an export":                 appWith("  name: web\n", "  name: web\n  uid: x\n  generation: 3\n") + "status: {release: {status: deployed}, other: 1}\n",
		"an old boolean":            cleanApp + "  wait: no\n",
		"a merge":                   cleanApp + "  install: &t {timeout: 1m}\n  upgrade: {<<: *t}\n",
		"a directive":               "%YAML 1.1\n---\n" + cleanApp + "...\n",
		"a marker in a block":       cleanApp + "  values:\n    text: |\n      ---\n      \tx\n",
		"another project's App":     cleanApp + "---\napiVersion: kappctrl.k14s.io/v1alpha1\nkind: App\nspec: {fetch: []}\n",
		"files that are no objects": cleanApp + "---\nreplicas: 2\n---\n- op: add\n---\ntext\n",
	} {
		t.Run(name, func(t *testing.T) {
			set := read(t, text)
			NewWithT(t).Expect(set.Problems).To(BeEmpty())
			NewWithT(t).Expect(set.Apps).To(HaveLen(1))
		})
	}
}

func TestOtherEncodingsAreRefusedWithTheCause(t *testing.T) {
	for _, e := range []encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		g := NewWithT(t)
		text, err := e.NewEncoder().String(cleanApp)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(read(t, text).Problems).To(ConsistOf(WithTransform(Problem.String,
			Equal("stdin:1: this is not UTF-8 text, nor UTF-16 with a byte order mark; save the file as UTF-8"))))
	}
}

func TestOneFaultHidesNothingElse(t *testing.T) {
	g := NewWithT(t)
	set := read(t, "a: [\n---\n"+appWith("1.2.3", "1.10")+"---\n"+cleanPolicy)
	g.Expect(set.Problems).To(HaveLen(2))
	g.Expect(set.Apps[0].Spec.Version).To(Equal("1.10"))
	g.Expect(set.Apps[0].At("spec", "catalog")).To(Equal(Position{"stdin", 8}))
	g.Expect(set.Apps[0].At("spec", "absent")).To(Equal(Position{"stdin", 7}))
	g.Expect(set.Policies[0].At()).To(Equal(Position{"stdin", 13}))
}

func TestFolders(t *testing.T) {
	g := NewWithT(t)
	root, elsewhere := t.TempDir(), t.TempDir()
	write := func(path, text string) {
		g.Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
		g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	}
	write(filepath.Join(root, "a.yaml"), appWith("web", "a"))
	write(filepath.Join(root, "b", "deep", "b.YML"), appWith("web", "b"))
	write(filepath.Join(elsewhere, "c.yaml"), appWith("web", "c"))
	write(filepath.Join(root, ".github", "ci.yaml"), "a: ${{ b }}: [")
	write(filepath.Join(root, "README.md"), "\t{{")
	write(filepath.Join(root, "z.json"), "{\n\"a\": 1,\n\"b\" 2}")
	g.Expect(os.Symlink(elsewhere, filepath.Join(root, "c"))).To(Succeed())
	g.Expect(os.Symlink(root, filepath.Join(root, "b", "loop"))).To(Succeed())

	set, err := Read([]string{root, filepath.Join(root, "a.yaml")}, nil, "team")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(set.Apps).To(HaveExactElements(HaveField("Name", "a"), HaveField("Name", "b"), HaveField("Name", "c")))
	g.Expect(set.Apps).To(HaveEach(HaveField("Namespace", "team")))
	g.Expect(set.Problems).To(ConsistOf(WithTransform(Problem.String, ContainSubstring("z.json:3: invalid JSON"))))

	_, err = Read([]string{filepath.Join(root, "absent")}, nil, "team")
	g.Expect(err).To(MatchError(ContainSubstring("does not exist")))
	_, err = Read([]string{t.TempDir()}, nil, "team")
	g.Expect(err).To(MatchError(ContainSubstring("holds no .yaml")))
}

// The checker is not an API server. This fails when a CRD comes to use something that it would overlook.
func TestEveryConstraintOfTheCRDsIsKnown(t *testing.T) {
	g := NewWithT(t)
	var walk func(s *schema)
	walk = func(s *schema) {
		if s == nil {
			return
		}
		for _, rule := range s.Rules {
			if !strings.Contains(rule.Rule, "oldSelf") {
				g.Expect(rules).To(HaveKey(rule.Rule))
			}
		}
		for _, property := range s.Properties {
			walk(property)
		}
		walk(s.Items)
		walk(s.Additional)
	}
	for kind := range apiVersions {
		walk(schemas()[kind])
	}

	files, err := fs.Glob(crd.FS, "*.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	for _, file := range files {
		content, err := crd.FS.ReadFile(file)
		g.Expect(err).NotTo(HaveOccurred())
		roots, fault := parseYAML(string(content), 0)
		g.Expect(fault).To(BeNil())
		spec := roots[0].get("spec", "versions", "0", "schema", "openAPIV3Schema", "properties", "spec")
		if spec == nil {
			continue
		}
		dropRedundant(spec)
		encoded, err := json.Marshal(spec.plain())
		g.Expect(err).NotTo(HaveOccurred())
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.DisallowUnknownFields()
		g.Expect(decoder.Decode(&schema{})).To(Succeed(), file)
	}
}

// dropRedundant removes the keywords that only accompany others, or say nothing about what is valid.
func dropRedundant(n *node) {
	kept := n.children[:0]
	for _, child := range n.children {
		if child.key != "anyOf" && child.key != "x-kubernetes-map-type" && (child.key != "x-kubernetes-list-type" || child.text == "set") {
			dropRedundant(child)
			kept = append(kept, child)
		}
	}
	n.children = kept
}

func FuzzRead(f *testing.F) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanApp)
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	asJSON, err := yaml.YAMLToJSON([]byte(cleanApp))
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	for _, seed := range []string{
		cleanApp, wide, string(asJSON), `{"kind":"List","items":[` + string(asJSON) + "]}",
		cleanPolicy + "  strategy: {type: InBatches, batchSize: 10%}\n  match: [&a {name: x}, {<<: *a}]\n---\n" + cleanApp,
		appWith("1.2.3", "{{ .x }}"), appWith("  name", "\tname"), "a: &a [*a]",
		"apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a}\nspec: {dependsOn: [{name: b}]}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		set := read(t, text)
		for _, problem := range set.Problems {
			g.Expect(problem.Position.Line).To(And(BeNumerically(">", 0), BeNumerically("<=", len(text)+1)), problem.Message)
		}
		if len(set.Problems) > 0 {
			return
		}
		// What passes must pass again, unchanged, once it has been written out.
		for _, app := range set.Apps {
			encoded, err := json.Marshal(app.App)
			g.Expect(err).NotTo(HaveOccurred())
			again := read(t, string(encoded))
			g.Expect(again.Problems).To(BeEmpty())
			g.Expect(json.Marshal(again.Apps[0].App)).To(MatchJSON(encoded))
		}
	})
}
