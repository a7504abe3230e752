package main

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"
)

// linear is how much more one item may cost at the larger size.
const linear = 1.25

// quantity is a number with the unit that it is printed in.
type quantity struct {
	value  float64
	format string
}

func (q quantity) String() string { return fmt.Sprintf(q.format, q.value) }

func seconds(d time.Duration) quantity      { return quantity{d.Seconds(), "%.2f s"} }
func milliseconds(d time.Duration) quantity { return quantity{d.Seconds() * 1e3, "%.1f ms"} }
func mebibytes(bytes uint64) quantity       { return quantity{float64(bytes) / (1 << 20), "%.1f MiB"} }
func count(n int) quantity                  { return quantity{float64(n), "%.0f"} }
func perSecond(rate float64) quantity       { return quantity{rate, "%.0f/s"} }

// target is a bound on a ratio or on a figure.
type target struct {
	text  string
	holds func(float64) bool
}

func atMost(limit float64) target {
	return target{fmt.Sprintf("≤ %g", limit), func(v float64) bool { return v <= limit }}
}

func atLeast(limit float64) target {
	return target{fmt.Sprintf("≥ %g", limit), func(v float64) bool { return v >= limit }}
}

func (t target) result(value float64) string {
	if t.holds(value) {
		return "met"
	}
	return "missed"
}

// table has a row a target.
type table struct{ rows []string }

// ratio adds a row that holds a figure against a baseline of the same unit, which against names.
func (t *table) ratio(what string, figure, baseline quantity, against string, goal target) {
	ratio := figure.value / baseline.value
	t.add(what, figure.String(), baseline.String()+" "+against, fmt.Sprintf("%.2f", ratio), "ratio "+goal.text, goal.result(ratio))
}

// limit adds a row that holds a figure against a fixed limit.
func (t *table) limit(what string, figure, limit quantity) {
	ratio := "–"
	if limit.value > 0 {
		ratio = fmt.Sprintf("%.2f", figure.value/limit.value)
	}
	t.add(what, figure.String(), "the limit", ratio, "≤ "+limit.String(), atMost(limit.value).result(figure.value))
}

// beside adds a row for comparison, which has no target.
func (t *table) beside(what string, figure, baseline quantity, against string) {
	t.add(what, figure.String(), baseline.String()+" "+against, fmt.Sprintf("%.2f", figure.value/baseline.value), "–", "–")
}

func (t *table) add(cells ...string) {
	row := "| " + strings.Join(cells, " | ") + " |\n"
	t.rows = append(t.rows, row)
	log.Print(row)
}

func (t *table) markdown() string {
	return "| Measure | Figure | Baseline | Ratio | Target | Result |\n|---|--:|---|--:|---|---|\n" + strings.Join(t.rows, "")
}

func percentile[T cmp.Ordered](samples []T, percent int) T {
	return slices.Sorted(slices.Values(samples))[len(samples)*percent/100]
}

func median[T cmp.Ordered](samples []T) T { return percentile(samples, 50) }
