package catalog

import (
	"compress/flate"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"net"
	"net/url"
	"slices"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/safeyaml"
)

const (
	maxIndex = 128 << 20
	// maxListed bounds what is kept of one index. Real indexes keep about a quarter of their size.
	maxListed = 96 << 20
)

// index is what Strata needs of a repository's index: a small part of it.
type index struct {
	charts map[string][]entry
	bytes  int
	validator
}

type entry struct{ version, url, digest string }

func newIndex() *index { return &index{charts: map[string][]entry{}} }

func (i *index) size() int { return i.bytes }

func (i *index) add(name string, e entry) error {
	const perEntry, perChart = 80, 100
	if len(i.charts[name]) == 0 {
		i.bytes += perChart + len(name)
	}
	if i.bytes += perEntry + len(e.version) + len(e.url) + len(e.digest); i.bytes > maxListed {
		return invalid(appv1.ReleaseIndexNotFound, "it is too large: its versions and URLs alone take more than %s", safeyaml.Size(maxListed))
	}
	if e.version != "" && len(e.version) <= maxNameLength {
		i.charts[name] = append(i.charts[name], e)
	}
	return nil
}

// fetchIndex downloads the whole index before it parses any, so that one that is too large costs no parsing and a
// slow one holds up no other. Meanwhile the text is kept compressed.
func (c *Cache) fetchIndex(ctx context.Context, m *mirror, address *url.URL, known *index) (*index, error) {
	if known == nil {
		known = newIndex()
	}
	var packed spool
	packer, err := flate.NewWriter(&packed, flate.BestSpeed)
	if err != nil {
		return nil, err
	}
	sum := sha256.New()
	var length counter
	etag, err := m.download(ctx, address, nil, known.etag, maxIndex, io.MultiWriter(packer, sum, &length))
	if errors.Is(err, errNotModified) {
		return known, nil
	} else if err != nil {
		return nil, err
	}
	if err := packer.Close(); err != nil {
		return nil, err
	}
	served := validator{etag: etag, sha256: [32]byte(sum.Sum(nil))}
	if served.sha256 == known.sha256 {
		return &index{charts: known.charts, bytes: known.bytes, validator: served}, nil
	}

	done, err := c.parsing.acquire(ctx, int64(length))
	if err != nil {
		return nil, err
	}
	defer done()
	parsed, err := parseIndex(flate.NewReader(&packed.Buffers), indexPiece)
	if errors.Is(err, safeyaml.ErrTooLarge) {
		return nil, invalid(appv1.ReleaseIndexNotFound, "it is %v", err)
	} else if err != nil {
		// This is often a proxy's error page, so it counts as an outage.
		return nil, within("it is not a chart repository's index", err, appv1.ReleaseIndexNotFound)
	}
	parsed.validator = served
	return parsed, nil
}

// spool holds bytes in blocks: a buffer that doubles would need three times the room.
type spool struct{ net.Buffers }

func (s *spool) Write(p []byte) (int, error) {
	const block = 16 << 10
	if last := len(s.Buffers) - 1; last >= 0 && len(p) <= cap(s.Buffers[last])-len(s.Buffers[last]) {
		s.Buffers[last] = append(s.Buffers[last], p...)
	} else {
		s.Buffers = append(s.Buffers, append(slices.Grow([]byte(nil), block), p...))
	}
	return len(p), nil
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
