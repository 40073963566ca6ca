package queue

import "math"

const (
	// A bucket is the exponent of a wait in milliseconds and the first bits of its fraction, so it is under 1% wide.
	fractionBits = 7
	buckets      = 40 << fractionBits
	dropBits     = 52 - fractionBits
	// firstBucket is that of one millisecond. Shorter waits count as none.
	firstBucket = 1023 << fractionBits
)

// A histogram is the distribution of the jobs' waits, in seconds.
type histogram struct {
	Worst float64

	total, none int
	counts      [buckets]int
}

func (h *histogram) add(wait float64) {
	if h.total++; wait < 0.001 {
		h.none++
		return
	}
	h.Worst = max(h.Worst, wait)
	h.counts[min(math.Float64bits(1000*wait)>>dropBits-firstBucket, buckets-1)]++
}

// quantile returns the wait that so large a share of the jobs did not exceed.
func (h *histogram) quantile(share float64) float64 {
	rank := int(math.Ceil(share*float64(h.total))) - h.none
	for i := 0; rank > 0; i++ {
		if rank -= h.counts[i]; rank <= 0 {
			return min(math.Float64frombits(uint64(i+1+firstBucket)<<dropBits)/1000, h.Worst)
		}
	}
	return 0
}
