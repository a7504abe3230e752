package flux

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSortedStringsAgreeWithASlice(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		parts := []string{"a", "b", "_", "ab", strings.Repeat("x", 300)}
		draw := func() (text string) {
			for range 1 + random.IntN(5) {
				text += parts[random.IntN(len(parts))]
			}
			return text
		}
		var want []string
		for range random.IntN(100) {
			want = append(want, draw())
		}
		slices.Sort(want)
		want = slices.Compact(want)

		packed := packSorted(want)
		var got []string
		for text := range packed.all(0) {
			got = append(got, string(text))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %q, want %q", seed, got, want)
		}
		for range 100 {
			wanted := draw()
			i, _ := slices.BinarySearch(want, wanted)
			if got, first := packed.from(wanted), append(slices.Clip(want), "")[i]; got != first {
				t.Fatalf("seed %d: from %q: got %q, want %q", seed, wanted, got, first)
			}
		}
	}
}
