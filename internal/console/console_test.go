package console

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func TestTerminalEscapesStayText(t *testing.T) {
	for input, want := range map[string]string{
		"plain é 日本\n\tnext":    "plain é 日本\n\tnext",
		"\x1b[2Jgone":           `\x1b[2Jgone`,
		"\x1b]0;title\a":        `\x1b]0;title\x07`,
		"failed\rfine":          `failed\x0dfine`,
		"one\r\ntwo":            "one\ntwo",
		"\u009b31m \x9b31m\x7f": `\u009b31m \x9b31m\x7f`,
		"a\u202eb":              `a\u202eb`,
	} {
		NewWithT(t).Expect(Text(input)).To(Equal(want))
	}
	NewWithT(t).Expect(Line(" a\n\tb \x1b[0m")).To(Equal(`a b \x1b[0m`))
}

func TestDataKeepsEscapesButNeverPrintsThem(t *testing.T) {
	g := NewWithT(t)
	value := map[string]string{"message": "<b>\x1b[2J\u009b2J\x7f\n"}
	var asJSON, asYAML bytes.Buffer
	g.Expect(WriteJSON(&asJSON, value)).To(Succeed())
	g.Expect(WriteYAML(&asYAML, value)).To(Succeed())
	g.Expect(Text(asJSON.String() + asYAML.String())).To(Equal(asJSON.String() + asYAML.String()))

	var fromJSON, fromYAML map[string]string
	g.Expect(json.Unmarshal(asJSON.Bytes(), &fromJSON)).To(Succeed())
	g.Expect(yaml.Unmarshal(asYAML.Bytes(), &fromYAML)).To(Succeed())
	g.Expect(fromJSON).To(Equal(value))
	g.Expect(fromYAML).To(Equal(value))
}

func TestColourNeedsATerminalThatWantsIt(t *testing.T) {
	for name, test := range map[string]struct {
		isTerminal bool
		env        map[string]string
		want       Terminal
		painted    string
	}{
		"a pipe":     {false, nil, Terminal{}, "x"},
		"a terminal": {true, nil, Terminal{Interactive: true, Colour: true}, "\x1b[31mx\x1b[0m"},
		"NO_COLOR":   {true, map[string]string{"NO_COLOR": "0"}, Terminal{Interactive: true}, "x"},
		"TERM=dumb":  {true, map[string]string{"TERM": "dumb"}, Terminal{}, "x"},
	} {
		t.Run(name, func(t *testing.T) {
			got := fromEnvironment(test.isTerminal, func(key string) string { return test.env[key] })
			NewWithT(t).Expect(got).To(Equal(test.want))
			NewWithT(t).Expect(got.Paint(Red, "x")).To(Equal(test.painted))
		})
	}
}

func TestTheNullDeviceIsNoTerminal(t *testing.T) {
	g := NewWithT(t)
	file, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(Detect(file).Interactive).To(BeFalse())
	g.Expect(file.Close()).To(Succeed())
}
