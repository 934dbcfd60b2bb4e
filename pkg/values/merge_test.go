package values

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

func keyed(kind Kind, pairs ...string) Source {
	source := Source{Kind: kind, Name: "org/settings", Data: map[string][]byte{}}
	for i := 0; i < len(pairs); i += 2 {
		source.Data[pairs[i]] = []byte(pairs[i+1])
	}
	return source
}

func configMap(text string) Source { return keyed(ConfigMap, "values", text) }
func secret(text string) Source    { return keyed(Secret, "values", text) }
func inline(text string) Source    { return FromInline([]byte(text)) }

func asUTF16(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func TestMerge(t *testing.T) {
	for name, tc := range map[string]struct {
		sources []Source
		want    string
	}{
		"nothing":                  {nil, `{}`},
		"later wins":               {[]Source{configMap("a: 1\nb: 1"), configMap("a: 2")}, `{"a":2,"b":1}`},
		"later Secret wins":        {[]Source{secret("a: 1"), secret("a: 2")}, `{"a":2}`},
		"any Secret wins":          {[]Source{secret("a: s"), inline(`{"a":"i"}`), configMap("a: c")}, `{"a":"s"}`},
		"inline beats ConfigMaps":  {[]Source{inline(`{"a":"i"}`), configMap("a: c\nb: c")}, `{"a":"i","b":"c"}`},
		"maps merge":               {[]Source{configMap("m: {a: {x: 1}}"), secret("m: {a: {z: 2}}")}, `{"m":{"a":{"x":1,"z":2}}}`},
		"empty map":                {[]Source{configMap("m: {a: 1}"), configMap("m: {}"), secret("m: {}")}, `{"m":{"a":1}}`},
		"lists replace":            {[]Source{configMap("a: [1, 2]\nb: [1]"), secret("a: [3]\nb: []")}, `{"a":[3],"b":[]}`},
		"zeros override":           {[]Source{configMap("{a: true, b: 1, c: x}"), secret("{a: false, b: 0, c: ''}")}, `{"a":false,"b":0,"c":""}`},
		"null is kept":             {[]Source{configMap("{a: {x: 1}, b: 1}"), configMap("a: null"), secret("b: ~")}, `{"a":null,"b":null}`},
		"map over scalar":          {[]Source{configMap("{a: 1, b: [1]}"), configMap("{a: {x: 1}, b: {}}")}, `{"a":{"x":1},"b":{}}`},
		"inline map over scalar":   {[]Source{configMap("a: 1"), inline(`{"a":{"x":1}}`)}, `{"a":{"x":1}}`},
		"Secret map among Secrets": {[]Source{secret("a: 1"), secret("a: {x: 1}")}, `{"a":{"x":1}}`},
		"scalar over map":          {[]Source{configMap("a: {x: 1}"), secret("a: 1")}, `{"a":1}`},
		"Secret map yields": {
			[]Source{configMap("{a: 1, m: {b: [1]}}"), secret("{a: {x: 1}, m: {b: {x: 1}}}")}, `{"a":1,"m":{"b":[1]}}`,
		},
		"Secret map over empties": {
			[]Source{configMap("{a: 0, b: '', c: false, d: [], e: ~}"), secret("{a: &m {x: 1}, b: *m, c: *m, d: *m, e: *m}")},
			`{"a":{"x":1},"b":{"x":1},"c":{"x":1},"d":{"x":1},"e":{"x":1}}`,
		},
		"aliases are copies": {[]Source{configMap("a: &m {x: 1}\nb: *m"), configMap("a: {x: 2}")}, `{"a":{"x":2},"b":{"x":1}}`},
		"merge keys":         {[]Source{configMap("a: &m {x: 1}\nb: {<<: *m, z: 2}")}, `{"a":{"x":1},"b":{"x":1,"z":2}}`},
		"one key, any name":  {[]Source{keyed(ConfigMap, "other", "a: 1")}, `{"a":1}`},
		"values first":       {[]Source{keyed(Secret, "a", "[", "values", "a: 1", "values.yaml", "a: 2")}, `{"a":1}`},
		"values.yaml second": {[]Source{keyed(Secret, "a", "[", "values.yaml", "a: 2")}, `{"a":2}`},
		"empty sources":      {[]Source{keyed(ConfigMap), configMap(""), secret(" \n"), configMap("null"), FromInline(nil)}, `{}`},
		"binaryData":         {[]Source{FromConfigMap(&corev1.ConfigMap{BinaryData: map[string][]byte{"values": []byte("a: 1")}})}, `{}`},
		"comments only":      {[]Source{configMap("\ufeff# nothing\r\n---\r\n# here")}, `{}`},
		"BOM and CRLF":       {[]Source{configMap("\ufeffa: |\r\n  x\r\n  z\r\nb: 1\r\n")}, `{"a":"x\nz\n","b":1}`},
		"UTF-16":             {[]Source{secret(asUTF16("a: é\r\n"))}, `{"a":"é"}`},
		"documents":          {[]Source{configMap("---\na: {x: 1}\n---\n---\na: {z: 2}")}, `{"a":{"x":1,"z":2}}`},
		"Helm's YAML":        {[]Source{configMap("{a: yes, b: 010, 1: 1e6, d: 2020-01-02}")}, `{"1":1000000,"a":true,"b":8,"d":"2020-01-02"}`},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			merged, err := Merge(tc.sources)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(string(merged.JSON)).To(Equal(tc.want))
			var stored map[string]any
			g.Expect(json.Unmarshal(merged.JSON, &stored)).To(Succeed())
			g.Expect(merged.Values).To(Equal(stored))
		})
	}
}

func aliasBomb() string {
	text := "a0: &a0 [hunter2, hunter2]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	return text
}

func TestMergeRefuses(t *testing.T) {
	long := strings.Repeat("hunter2_", 80_000)
	for name, tc := range map[string]struct{ text, cause string }{
		"tab":             {"a:\n\tb: hunter2", "line 2"},
		"open quote":      {"a: 1\nb: \"hunter2", "line 2"},
		"scalar":          {"hunter2", "must be a map"},
		"list":            {"- hunter2", "must be a map"},
		"unknown alias":   {"a: *hunter2", "alias has no anchor"},
		"wrong tag":       {"a: !!int hunter2", "a tag"},
		"template":        {"a: {{ hunter2 }}", "unrendered"},
		"null key":        {"~: hunter2", "not a string"},
		"clashing keys":   {"{1: hunter2, '1': b}", "differ only in type"},
		"NaN":             {"a: .nan", "not a number"},
		"own alias":       {"a: &hunter2 [*hunter2]", "too large"},
		"nested aliases":  {aliasBomb(), "aliases expand"},
		"repeated string": {"a: &a " + long + "\nb: [" + strings.Repeat("*a,", 20_000) + "]", "aliases expand"},
		"deep":            {"a: " + strings.Repeat("[", 2000) + strings.Repeat("]", 2000), "nested"},
		"long":            {"a: " + strings.Repeat(long, 4), "1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			source := secret(tc.text)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Merge([]Source{configMap("a: 1"), source})
			runtime.ReadMemStats(&after)

			refusal, ok := errors.AsType[*Error](err)
			g.Expect(ok).To(BeTrue(), "got %v", err)
			g.Expect(refusal.State).To(Equal(appv1.ReleaseSecretMergeFailed))
			g.Expect(refusal.Message).To(And(HavePrefix("Secret org/settings: "), ContainSubstring(tc.cause), Not(ContainSubstring("hunter2"))))
			g.Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 32<<20))
		})
	}
}

func TestMergeRefusesSeveralKeys(t *testing.T) {
	_, err := Merge([]Source{keyed(ConfigMap, "b", "x: 1", "a", "x: 2")})
	NewWithT(t).Expect(err).To(Equal(&Error{
		State:   appv1.ReleaseConfigMapMergeFailed,
		Message: `ConfigMap org/settings: it has several keys (a, b), and none is "values" or "values.yaml"`,
		Object:  appv1.ObjectReference{Kind: "ConfigMap", Namespace: "org", Name: "settings"},
	}))
}

func TestMergedSizeLimit(t *testing.T) {
	g := NewWithT(t)
	half := strings.Repeat("<", (maxSize-len(`{"a":"","b":""}`))/2)
	merged, err := Merge([]Source{configMap("a: x" + half), secret("b: " + half)})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(merged.JSON).To(HaveLen(maxSize))

	_, err = Merge([]Source{configMap("a: xx" + half), secret("b: " + half)})
	g.Expect(err).To(MatchError(ContainSubstring("the limit is 1 MiB")))

	_, err = Merge([]Source{configMap("a: " + half), configMap("b: " + half), configMap("c: " + half), inline(`{"c":1,"b":1}`)})
	g.Expect(err).NotTo(HaveOccurred(), "only the result counts")

	many := make([]Source, 100)
	for i := range many {
		many[i] = configMap(fmt.Sprintf("k%d: %s", i, half))
	}
	_, err = Merge(many)
	g.Expect(err).To(MatchError(ContainSubstring("before merging")))
}

func TestDifferingKeys(t *testing.T) {
	g := NewWithT(t)
	var a, b map[string]any
	g.Expect(yaml.Unmarshal([]byte("{same: [1], m: {x: 1, same: 1}, l: [1], gone: {x: 1}, none: ~, t: {x: 1}}"), &a)).To(Succeed())
	g.Expect(yaml.Unmarshal([]byte("{same: [1], m: {x: 2, same: 1}, l: [2], added: ~, t: 1}"), &b)).To(Succeed())
	g.Expect(DifferingKeys(a, b)).To(Equal([]string{"added", "gone", "l", "m.x", "none", "t"}))
	g.Expect(DifferingKeys(a, a)).To(BeEmpty())
	g.Expect(DifferingKeys(nil, map[string]any{})).To(BeEmpty())
}

// FuzzMerge checks that values mean the same to Strata, to Helm's storage, and to Flux, which reads them as YAML.
func FuzzMerge(f *testing.F) {
	for _, seed := range []string{
		"a: {b: [1, 2.5, x, ~, yes]}", "a: &x {b: 1}\nc: {<<: *x}", "a: !!binary /w==", `a: "\x7f\u0085\ufeff\U0001F600<"`,
		"{1.5: a, true: b}", "a: 1e21\nb: 1e-7\nc: 18446744073709551615", "a: !!timestamp 2020-01-02", "a: -0.0", aliasBomb(),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		merged, err := Merge([]Source{secret(text)})
		if err != nil {
			g.Expect(err).To(BeAssignableToTypeOf(&Error{}))
			return
		}
		restored, err := Restore(merged.JSON, merged.Marks)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(restored).To(Equal(merged))

		// YAML limits the length of a key.
		if len(merged.JSON) < 1000 {
			var viaYAML map[string]any
			g.Expect(yaml.Unmarshal(merged.JSON, &viaYAML)).To(Succeed())
			again, err := encode(viaYAML)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(string(again)).To(Equal(string(merged.JSON)))
		}
		var helms map[string]any
		if !strings.Contains(text, "-") && !strings.Contains(text, "..") && yaml.Unmarshal([]byte(text), &helms) == nil && helms != nil {
			g.Expect(merged.Values).To(Equal(helms))
		}
	})
}
