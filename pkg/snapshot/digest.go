package snapshot

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// digest is a 64-bit FNV-1a hash as a value, so that it can be forked and costs no allocation.
//
// Sums of these are stored in ClusterLayers. Changing what goes into one restarts each layer's delay once.
type digest uint64

const (
	fnvOffset = 14695981039346656037
	fnvPrime  = 1099511628211
)

func newDigest() digest { return fnvOffset }

func (d digest) text(s string) digest {
	for i := range len(s) {
		d = (d ^ digest(s[i])) * fnvPrime
	}
	return d.number(int64(len(s)))
}

func (d digest) number(n int64) digest {
	for range 8 {
		d = (d ^ digest(n&0xff)) * fnvPrime
		n >>= 8
	}
	return d
}

func (d digest) time(t *metav1.MicroTime) digest {
	if t == nil {
		return d.number(0)
	}
	return d.number(t.UnixMicro())
}

// sum folds the high bits into the low ones. Digests of Apps are added up, and in plain FNV two similar edits
// could cancel out.
func (d digest) sum() uint64 {
	d = (d ^ d>>32) * fnvPrime
	return uint64(d ^ d>>29)
}
