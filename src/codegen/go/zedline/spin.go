package zedline

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// maxSocketSpin is so short that a spin need not watch the context or the timeout.
	maxSocketSpin = 100 * time.Microsecond
	// maxSpinBackoff is the most waits that go straight to sleep after a failed spin.
	maxSpinBackoff = 256
)

var (
	// spinning counts the connections of this process that spin on a socket.
	spinning atomic.Int32
	// maxSpinning leaves half of the processors to other work.
	maxSpinning = int32(runtime.GOMAXPROCS(0) / 2)
)

// A spinner polls a socket for a moment before its goroutine sleeps, since waking takes longer than a nearby
// server needs to answer. Each failed spin doubles the backoff, so a distant server costs little CPU.
type spinner struct {
	limit          time.Duration
	backoff, skips int
}

// spin returns when isReady does, or when it is better to sleep.
func (s *spinner) spin(isReady func() bool) {
	if s.skips > 0 {
		s.skips--
		return
	}
	defer spinning.Add(-1)
	if spinning.Add(1) > maxSpinning {
		return
	}
	for start := time.Now(); !isReady(); {
		if time.Since(start) > s.limit {
			s.backoff = min(2*s.backoff+1, maxSpinBackoff)
			s.skips = s.backoff
			return
		}
	}
	s.backoff /= 2
}
