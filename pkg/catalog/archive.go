package catalog

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"strata.dev/strata/internal/safeyaml"
)

const (
	maxArchive  = 20 << 20
	maxUnpacked = 100 << 20
	maxFiles    = 20_000
	// maxNesting bounds subcharts within subcharts.
	maxNesting = 16
	// maxChartYAML bounds the files that loading parses, together and with their aliases expanded.
	maxChartYAML = 16 << 20
	// maxSchema bounds a schema that is checked, which takes some forty times its size.
	maxSchema = 4 << 20
	// maxDocuments bounds a values file: Helm's merging takes the square of their number.
	maxDocuments = 100
)

var (
	errUnpacked = fmt.Errorf("the chart is too large: the limit is %s unpacked, subcharts included", safeyaml.Size(maxUnpacked))

	parsedFile      = regexp.MustCompile(`^(charts/[^/]+/)*(Chart\.yaml|Chart\.lock|values\.yaml|requirements\.yaml|requirements\.lock)$`)
	subchartArchive = regexp.MustCompile(`^(charts/[^/]+/)*charts/[^/_.][^/]*\.tgz$`)
	subchartFolders = regexp.MustCompile(`^(charts/[^/]+/)*`)
)

// archiveCheck walks a chart's archive without keeping it, to refuse what Helm's loader would choke on. The loader's own
// limit begins anew for each packed subchart, counts no empty files, and is only reached by holding all that fits.
type archiveCheck struct {
	// unpacked counts the files' sizes, and inflated what was decompressed, headers and padding included.
	unpacked, inflated int64
	files, yaml        int
}

func (c *archiveCheck) Write(p []byte) (int, error) {
	const headers = maxFiles * 2048
	if c.inflated += int64(len(p)); c.inflated > maxUnpacked+headers {
		return 0, errUnpacked
	}
	return len(p), nil
}

func (c *archiveCheck) archive(packed io.Reader, depth int) error {
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return errors.New("it is not a chart: the file is not a gzipped archive")
	}
	for files := tar.NewReader(io.TeeReader(unzipped, c)); ; {
		header, err := files.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errUnpacked):
			return err
		case err != nil:
			return fmt.Errorf("the chart's archive is damaged: %w", err)
		}
		if err := c.file(header, files, depth); err != nil {
			return err
		}
	}
}

func (c *archiveCheck) file(header *tar.Header, content io.Reader, depth int) error {
	if c.files++; c.files > maxFiles {
		return fmt.Errorf("the chart is too large: the limit is %d files", maxFiles)
	}
	if header.Size > maxUnpacked-c.unpacked {
		return errUnpacked
	}
	c.unpacked += max(header.Size, 0) + int64(len(header.Name))
	name := nameInChart(header.Name)
	if depth += strings.Count(subchartFolders.FindString(name), "/") / 2; depth > maxNesting {
		return fmt.Errorf("the chart's subcharts are nested more than %d deep", maxNesting)
	}
	var err error
	switch {
	case header.FileInfo().IsDir():
	case parsedFile.MatchString(name):
		err = c.parsed(content, header.Size, path.Base(name) == "values.yaml")
	case subchartArchive.MatchString(name):
		err = c.archive(content, depth+1)
	}
	if err != nil {
		return fmt.Errorf("%.100s: %w", name, err)
	}
	return nil
}

// nameInChart returns the name that Helm's loader gives a file: the checks must see what it will see.
func nameInChart(name string) string {
	delimiter := "/"
	if strings.Contains(name, `\`) {
		delimiter = `\`
	}
	_, inside, _ := strings.Cut(name, delimiter)
	return path.Clean(strings.ReplaceAll(inside, delimiter, "/"))
}

func (c *archiveCheck) parsed(content io.Reader, size int64, isValues bool) error {
	tooLarge := fmt.Errorf("too large: a chart's values and metadata are limited to %s, with aliases expanded", safeyaml.Size(maxChartYAML))
	if size > int64(maxChartYAML-c.yaml) {
		return tooLarge
	}
	text, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	documents := [][]byte{text}
	if isValues {
		if documents, err = splitDocuments(text); err != nil {
			return err
		}
	}
	for _, document := range documents {
		// Helm splits the bytes and then decodes each document, so one file can mix encodings. Decoding the whole
		// file would turn a UTF-8 document that follows a UTF-16 one into noise, and hide its aliases.
		decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), document)
		if err != nil {
			return err
		}
		expanded, err := safeyaml.Check(decoded, maxChartYAML)
		if err != nil {
			return err
		}
		if c.yaml += expanded; c.yaml > maxChartYAML {
			return tooLarge
		}
	}
	return nil
}

// splitDocuments splits a values file where Helm does, which is not always where a YAML parser would.
func splitDocuments(text []byte) ([][]byte, error) {
	var documents [][]byte
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(append(text, '\n'))))
	for len(documents) <= maxDocuments {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("%.200w", err)
		}
		documents = append(documents, document)
	}
	return nil, fmt.Errorf("too large: it has more than %d YAML documents", maxDocuments)
}
