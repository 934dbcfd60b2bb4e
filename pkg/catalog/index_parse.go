package catalog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"strata.dev/strata/internal/safeyaml"
)

// A YAML parser needs some twenty times the size of its input, so a large index is parsed in pieces.
const (
	// indexPiece is the size at which the next cut is sought. An alias cannot reach across a cut.
	indexPiece = 1 << 20
	// maxIndexPiece bounds a piece that offers no place to cut.
	maxIndexPiece = 8 << 20
)

var errPieceTooLarge = fmt.Errorf("%w: a single entry takes more than %s", safeyaml.ErrTooLarge, safeyaml.Size(maxIndexPiece))

type listedChart struct {
	Version string   `json:"version" yaml:"version"`
	URLs    []string `json:"urls" yaml:"urls"`
	Digest  string   `json:"digest" yaml:"digest"`
}

func (l listedChart) entry() entry {
	e := entry{version: l.Version, digest: l.Digest}
	if len(l.URLs) > 0 {
		e.url = l.URLs[0]
	}
	return e
}

// parseIndex reads an index in YAML or JSON, in memory that does not grow with the parts that it skips.
func parseIndex(file io.Reader, pieceSize int) (*index, error) {
	text := bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	parser := indexParser{index: newIndex()}
	var err error
	if head, _ := text.Peek(64); bytes.HasPrefix(bytes.Join(bytes.Fields(head), nil), []byte(`{"`)) {
		err = parser.readJSON(text)
	} else {
		err = cutIndex(text, pieceSize, parser.readYAML)
	}
	if err == nil && !parser.recognised {
		err = errors.New("it has neither apiVersion nor entries")
	}
	return parser.index, err
}

type indexParser struct {
	index      *index
	recognised bool
	expanded   int
}

func (p *indexParser) readYAML(piece []byte) error {
	size, err := safeyaml.Check(piece, maxIndexPiece)
	if err != nil {
		return err
	}
	if p.expanded += size - len(piece); p.expanded > maxIndex {
		return fmt.Errorf("%w: its aliases expand to more than %s", safeyaml.ErrTooLarge, safeyaml.Size(maxIndex))
	}
	var parsed struct {
		APIVersion string                   `yaml:"apiVersion"`
		Entries    map[string][]listedChart `yaml:"entries"`
	}
	if err := yaml.Unmarshal(piece, &parsed); err != nil {
		// One malformed entry must not take the repository's other charts with it.
		if _, partial := errors.AsType[*yaml.TypeError](err); !partial {
			return safeyaml.Sanitise(err)
		}
	}
	p.recognised = p.recognised || parsed.APIVersion != "" || parsed.Entries != nil
	for name, versions := range parsed.Entries {
		for _, listed := range versions {
			if err := p.index.add(name, listed.entry()); err != nil {
				return err
			}
		}
	}
	return nil
}

// cutIndex passes text to use in pieces that are YAML documents of their own. It cuts only before a chart or a
// version in the block form of "entries", and begins the next piece with the lines that lead there.
func cutIndex(text *bufio.Reader, pieceSize int, use func(piece []byte) error) error {
	var piece []byte
	var outline indexOutline
	for {
		start := len(piece)
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) {
			var part []byte
			part, err = text.ReadSlice('\n')
			if piece = append(piece, part...); len(piece) > maxIndexPiece {
				return errPieceTooLarge
			}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		line := piece[start:]
		if lead, canCut := outline.next(line); canCut && start >= pieceSize {
			if err := use(piece[:start]); err != nil {
				return err
			}
			piece = append(append(make([]byte, 0, cap(piece)), lead...), line...)
		} else if trimmed := bytes.TrimLeft(line, " "); start >= pieceSize && bytes.HasPrefix(trimmed, []byte("#")) && len(trimmed) == len(line) {
			// A comment at the margin is part of no value, and many of them offer no place to cut.
			piece = piece[:start]
		}
		if err != nil {
			return use(piece)
		}
	}
}

// indexOutline follows the indentation of an index. Whatever belongs to a version is indented further than its dash.
type indexOutline struct {
	inEntries bool
	// chartIndent is that of the charts' names, and versionIndent that of the current chart's dashes. 0 is unknown.
	chartIndent, versionIndent int
	// lead holds the "entries" line and the current chart's line.
	lead string
}

// next takes a line, and returns what must precede it in a piece of its own, if it can begin one.
func (o *indexOutline) next(line []byte) (lead string, canCut bool) {
	const entries = "entries:\n"
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	if content = bytes.TrimRight(content, " \t\r\n"); len(content) == 0 || content[0] == '#' {
		return "", false
	}
	isItem := content[0] == '-' && (len(content) == 1 || content[1] == ' ')
	switch {
	case indent == 0:
		*o = indexOutline{inEntries: string(content) == "entries:"}
	case !o.inEntries:
	case isItem && o.lead != "" && (o.versionIndent == 0 || indent == o.versionIndent):
		isFirst := o.versionIndent == 0
		o.versionIndent = indent
		return o.lead, !isFirst
	case !isItem && (o.chartIndent == 0 || indent == o.chartIndent):
		o.chartIndent, o.versionIndent, o.lead = indent, 0, ""
		if bytes.HasSuffix(content, []byte(":")) {
			o.lead = entries + string(line)
			return entries, true
		}
	case o.versionIndent == 0:
		// The chart's value is not a block list.
		o.lead = ""
	}
	return "", false
}

var errNotJSONIndex = errors.New("invalid JSON")

func (p *indexParser) readJSON(text io.Reader) error {
	window := &io.LimitedReader{R: text, N: maxIndexPiece}
	decoder := json.NewDecoder(window)
	// members calls each for every member of the object or array that comes next. A null has none.
	members := func(open json.Delim, each func(key string) error) error {
		if token, err := decoder.Token(); err != nil || token != nil && token != open {
			return errNotJSONIndex
		} else if token == nil {
			return nil
		}
		for decoder.More() {
			window.N = maxIndexPiece
			var key string
			if open == '{' {
				token, err := decoder.Token()
				if err != nil {
					return errNotJSONIndex
				}
				key, _ = token.(string)
			}
			if err := each(key); err != nil {
				return err
			}
		}
		if _, err := decoder.Token(); err != nil {
			return errNotJSONIndex
		}
		return nil
	}
	err := members('{', func(key string) error {
		p.recognised = p.recognised || key == "apiVersion" || key == "entries"
		if key != "entries" {
			return decodeLeniently(decoder, &struct{}{})
		}
		return members('{', func(name string) error {
			return members('[', func(string) error {
				var listed listedChart
				if err := decodeLeniently(decoder, &listed); err != nil {
					return err
				}
				return p.index.add(name, listed.entry())
			})
		})
	})
	if err != nil && window.N <= 0 {
		return errPieceTooLarge
	}
	return err
}

// decodeLeniently decodes the next value, and skips the parts that have the wrong type.
func decodeLeniently(decoder *json.Decoder, into any) error {
	err := decoder.Decode(into)
	if _, partial := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !partial {
		return errNotJSONIndex
	}
	return nil
}
