package values

import (
	"encoding/base64"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestRedact(t *testing.T) {
	merged, err := Merge([]Source{
		configMap("host: db.example\nlist: [public]"),
		secret(`
password: hunter2
overlap: ter2000
quoted: a"b'c<d
pin: 123456789
short: abc
flag: true
long: correct horse battery
encoded: czNjcjN0IQ==
nested: [{key: "first line\n  second line\n"}]
`),
	})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	restored, err := Restore(merged.JSON, merged.Marks)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	for message, want := range map[string]string{
		"db.example public abc true password":                "db.example public abc true password",
		"bad hunter2, hunter2!":                              "bad [redacted], [redacted]!",
		"hunter2000":                                         "[redacted]",
		base64.StdEncoding.EncodeToString([]byte("hunter2")): "[redacted]",
		`"a\"b'c<d" "a\"b'c\u003cd" 'a"b''c<d'`:              `"[redacted]" "[redacted]" '[redacted]'`,
		`"\"a\\\"b'c<d\""`:                                   `"\"[redacted]\""`,
		"123456789 or 1.23456789e+08":                        "[redacted] or [redacted]",
		"cannot unmarshal !!str `correct...` into int":       "cannot unmarshal !!str `[redacted]` into int",
		"x?p=correct+horse+battery":                          "x?p=[redacted]",
		"got s3cr3t!":                                        "got [redacted]",
		"    first line\n      second line":                  "    [redacted]\n      [redacted]",
		`"first line\n  second line\n"`:                      `"[redacted]"`,
	} {
		t.Run(message, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(merged.Redactor.Redact(message)).To(Equal(want))
			g.Expect(restored.Redactor.Redact(message)).To(Equal(want))
		})
	}
}

func TestMarks(t *testing.T) {
	g := NewWithT(t)
	plain, err := Merge([]Source{configMap("a: public")})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plain.Marks).To(BeEmpty())
	g.Expect(plain.Redactor.Redact("public")).To(Equal("public"))

	mixed, err := Merge([]Source{configMap("a: public\nb: 1"), secret("c: [hidden]")})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(mixed.Marks).To(Equal("Ag"), "snapshots that earlier versions stored must keep their meaning")

	damaged, err := Restore(mixed.JSON, "!")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(damaged.Redactor.Redact("hidden")).To(Equal(placeholder))

	densest, err := Merge([]Source{secret("a: [" + strings.Repeat("1234,", maxSize/5-2) + "]")})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(densest.Marks)).To(BeNumerically("<", 64<<10), "marks must fit in an annotation")
}
