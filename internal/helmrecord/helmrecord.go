// Package helmrecord reads and writes a release as Helm's Secret driver stores it: JSON, gzipped, in base64.
//
// A record is written many times, and most of it never changes: its content, which is the chart, the values and the
// manifest. So the content comes first and is compressed once, and the rest, which is the state, is compressed apart.
// The two make one ordinary gzip stream, whose header says where the content ends.
package helmrecord

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"

	"strata.dev/strata/internal/memory"
)

// Whoever can write to the namespace can write a record.
const (
	// MaxSize bounds its JSON.
	MaxSize = 64 << 20
	// maxDecoded bounds memory.OfText of that, and so is about 5 million elements.
	maxDecoded = 512 << 20
)

// ErrTooLarge refuses a record that could not be read again.
var ErrTooLarge = fmt.Errorf("the release is too large: its chart without subcharts, its values and its manifest are limited to %d MiB and about 5 million elements as Helm stores them", MaxSize>>20)

// magic is a gzip header, up to the data of its one extra field, which is a Sum.
const magic = "\x1f\x8b\x08\x04\x00\x00\x00\x00\x00\xff\x10\x00St\x0c\x00"

const (
	headerSize  = len(magic) + 12
	trailerSize = 8
)

// Record is a stored release, without the base64.
type Record []byte

// Sum tells one content from another.
type Sum struct{ CRC, Size, Compressed uint32 }

// Decode returns the record in a Secret's data.
func Decode(data []byte) (Record, error) { return base64.StdEncoding.AppendDecode(nil, data) }

// Encode returns the record as a Secret's data.
func (r Record) Encode() []byte { return base64.StdEncoding.AppendEncode(nil, r) }

func (r Record) gzipped() bool { return len(r) > trailerSize && r[0] == magic[0] && r[1] == magic[1] }

// Size returns the length of the record's JSON, as its trailer claims it. No more than that is ever unpacked.
func (r Record) Size() int64 {
	if !r.gzipped() {
		return int64(len(r))
	}
	return min(int64(binary.LittleEndian.Uint32(r[len(r)-4:])), MaxSize)
}

// Memory is what saving the record takes. It is there as itself, in base64, in the request and in the answer, and its
// state as JSON and decoded.
func (r Record) Memory() int64 {
	size := 6 * int64(len(r))
	if sum := r.Sum(); sum != (Sum{}) {
		size += 4 * max(r.Size()-int64(sum.Size), 0)
	}
	return size
}

// Unpack returns the record's JSON.
func (r Record) Unpack() ([]byte, error) {
	if !r.gzipped() {
		return r, nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(r))
	if err != nil {
		return nil, err
	}
	text := make([]byte, r.Size())
	_, err = io.ReadFull(unzipped, text)
	return text, err
}

// Weigh returns what decoding a record's JSON takes, or refuses it.
func Weigh(text []byte) (int64, error) {
	if size := memory.OfText(text); size <= maxDecoded {
		return size, nil
	}
	return 0, ErrTooLarge
}

// Sum returns that of the record's content, or the zero Sum if another program has written the record.
func (r Record) Sum() (sum Sum) {
	if len(r) < headerSize || string(r[:len(magic)]) != magic {
		return Sum{}
	}
	if _, err := binary.Decode(r[len(magic):], binary.LittleEndian, &sum); err != nil || int(sum.Compressed) > len(r)-headerSize {
		return Sum{}
	}
	return sum
}

// Digest tells contents apart as Sum does, but cannot be forged.
func (r Record) Digest() [sha256.Size]byte {
	return sha256.Sum256(r[:min(len(r), headerSize+int(r.Sum().Compressed))])
}

// State decodes the release without its content. The record must have a Sum.
func (r Record) State() (*releasev1.Release, error) {
	text, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(r[headerSize+int(r.Sum().Compressed):])), r.Size()))
	if err != nil || len(text) == 0 {
		return nil, errors.Join(io.ErrUnexpectedEOF, err)
	}
	text[0] = '{'
	state := &releasev1.Release{}
	if err := json.Unmarshal(text, state); err != nil || state.Info == nil || slices.Contains(state.Hooks, nil) {
		return nil, errors.New("the record is damaged") // The details could quote values.
	}
	return state, nil
}

// With returns a record of the same content, and the release's state.
func (r Record) With(state *releasev1.Release) (Record, error) {
	if sum := r.Sum(); sum != (Sum{}) {
		return Content{sum: sum, compressed: r[headerSize:][:sum.Compressed]}.With(state)
	}
	var stored struct {
		Chart, Config json.RawMessage
		Manifest      string
	}
	text, err := r.Unpack()
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil {
		return nil, err
	}
	return new(Writer).Write(stored.Chart, stored.Config, stored.Manifest, state)
}

// Content is the beginning of a record.
type Content struct {
	sum        Sum
	compressed []byte
}

// With returns the record of the content and the release's state.
func (c Content) With(release *releasev1.Release) (Record, error) {
	state := *release
	state.Chart, state.Config, state.Manifest = nil, nil, ""
	text, err := json.Marshal(&state)
	if err != nil {
		return nil, err
	}
	text[0] = ','
	if int(c.sum.Size)+len(text) > MaxSize {
		return nil, ErrTooLarge
	}
	header, err := binary.Append([]byte(magic), binary.LittleEndian, c.sum)
	trailer := binary.LittleEndian.AppendUint32(nil, crc32.Update(c.sum.CRC, crc32.IEEETable, text))
	trailer = binary.LittleEndian.AppendUint32(trailer, c.sum.Size+uint32(len(text))) //nolint:gosec // It is at most MaxSize.
	return slices.Concat(header, c.compressed, compress(text, flate.DefaultCompression, (*flate.Writer).Close), trailer), err
}

func (c Content) append(text []byte, level int) Content {
	compressed := slices.Concat(c.compressed, compress(text, level, (*flate.Writer).Flush))
	//nolint:gosec // Write has checked the size.
	return Content{Sum{crc32.Update(c.sum.CRC, crc32.IEEETable, text), c.sum.Size + uint32(len(text)), uint32(len(compressed))}, compressed}
}

// Writer writes records. It compresses a chart only if it differs from the last.
type Writer struct {
	chart   []byte
	content Content
}

// Write returns a new record. The chart and the values are JSON, and values may be empty.
func (w *Writer) Write(chart, values []byte, manifest string, state *releasev1.Release) (Record, error) {
	text, err := json.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	if text = append([]byte(`,"manifest":`), text...); len(values) > len("null") {
		text = slices.Concat([]byte(`,"config":`), values, text)
	}
	if len(chart)+len(text) > MaxSize {
		return nil, ErrTooLarge
	}
	const opening = `{"chart":`
	if !bytes.Equal(chart, w.chart) {
		w.chart, w.content = chart, Content{}.append(slices.Concat([]byte(opening), chart), flate.DefaultCompression)
	}
	record, err := w.content.append(text, flate.DefaultCompression).With(state)
	// Helm's best compression is worth its time only for a record that might not fit into a Secret, once its state has grown.
	if base64.StdEncoding.EncodedLen(len(record)) > corev1.MaxSecretSize*9/10 {
		record, err = Content{}.append(slices.Concat([]byte(opening), chart, text), flate.BestCompression).With(state)
	}
	// Only a long record can have too many elements.
	if err == nil && record.Size() > maxDecoded/100 {
		if text, err = record.Unpack(); err == nil {
			_, err = Weigh(text)
		}
	}
	return record, err
}

// A compressor takes about 1 MiB to set up, which is more than the rest of a small install.
var compressors [flate.BestCompression + 2]sync.Pool

// compress cannot fail: it writes into memory, at a valid level.
func compress(text []byte, level int, end func(*flate.Writer) error) []byte {
	pool := &compressors[level-flate.DefaultCompression]
	w, ok := pool.Get().(*flate.Writer)
	if !ok {
		w, _ = flate.NewWriter(nil, level)
	}
	defer pool.Put(w)
	var compressed bytes.Buffer
	w.Reset(&compressed)
	_, _ = w.Write(text)
	_ = end(w)
	return compressed.Bytes()
}
