package main

import (
	"fmt"
	"slices"
	"time"
)

type samples []time.Duration

func (s samples) quantile(q float64) time.Duration {
	return slices.Sorted(slices.Values(s))[min(int(q*float64(len(s))), len(s)-1)]
}

func (s samples) median() time.Duration { return s.quantile(0.5) }

func ms(d time.Duration) string {
	switch millis := d.Seconds() * 1000; {
	case millis < 10:
		return fmt.Sprintf("%.2f ms", millis)
	case millis < 100:
		return fmt.Sprintf("%.1f ms", millis)
	default:
		return fmt.Sprintf("%.0f ms", millis)
	}
}

func row(what, measured, target string, met bool) {
	verdict := "no"
	if met {
		verdict = "yes"
	}
	fmt.Printf("| %s | %s | %s | %s |\n", what, measured, target, verdict)
}

func timeRow(what string, got, limit time.Duration) {
	row(what, ms(got), limit.String(), got <= limit)
}

// ratioRow compares a time with a yardstick from the same run.
func ratioRow(what string, got time.Duration, yardstick string, base time.Duration, limit float64) {
	ratio := float64(got) / float64(base)
	row(what, fmt.Sprintf("%s: %.2f × %s (%s)", ms(got), ratio, yardstick, ms(base)), fmt.Sprintf("%g ×", limit), ratio <= limit)
}
