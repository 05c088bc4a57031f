package zedline

import (
	"math"
	"strconv"
)

// Score is a double, or an exact 64-bit integer as an INT64 set holds them. Make one with [Float] or [Int].
//
// The zero Score is no number. As an option it stands for the default, and where a score is required the
// call fails with [ErrArgument]. Scores of the same kind can be compared with ==.
type Score struct {
	bits uint64
	kind scoreKind
}

type scoreKind uint8

const (
	noScore scoreKind = iota
	floatScore
	intScore
)

// Float returns the score that is a double.
func Float(value float64) Score { return Score{math.Float64bits(value), floatScore} }

// Int returns the score that is exactly an integer. A set of doubles refuses one that it would round.
func Int(value int64) Score { return Score{uint64(value), intScore} }

// Float64 returns the nearest double, or NaN for the zero Score.
func (s Score) Float64() float64 {
	switch s.kind {
	case floatScore:
		return math.Float64frombits(s.bits)
	case intScore:
		return float64(int64(s.bits))
	}
	return math.NaN()
}

// Int64 returns the score as an integer, and whether that is exactly what it is.
func (s Score) Int64() (int64, bool) {
	if s.kind == intScore {
		return int64(s.bits), true
	}
	if value := s.Float64(); value >= -(1<<63) && value < 1<<63 {
		return int64(value), value == math.Trunc(value)
	}
	return 0, false
}

// IsInt reports whether the score came from [Int] or from an INT64 set.
func (s Score) IsInt() bool { return s.kind == intScore }

// String formats the score without losing a digit.
func (s Score) String() string {
	switch s.kind {
	case floatScore:
		return strconv.FormatFloat(s.Float64(), 'g', -1, 64)
	case intScore:
		return strconv.FormatInt(int64(s.bits), 10)
	}
	return "none"
}

func (s Score) or(fallback Score) Score {
	if s.kind == noScore {
		return fallback
	}
	return s
}

// double returns the score as a double, and whether that is exact.
func (s Score) double() (float64, bool) {
	value := s.Float64()
	return value, s.kind != intScore || value < 1<<63 && int64(value) == int64(s.bits)
}
