package parallel

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestInOrderWorksTogetherAndTakesTurns(t *testing.T) {
	for limit, want := range map[int]time.Duration{1: 10 * time.Second, 4: 4 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var taken []int
			began := time.Now()
			InOrder(limit, []int{4, 3, 2, 1}, func(seconds int, awaitTurn func()) {
				time.Sleep(time.Duration(seconds) * time.Second)
				if seconds != 2 { // A call that shares nothing must not let a later one overtake.
					awaitTurn()
					taken = append(taken, seconds)
				}
			})
			if took := time.Since(began); !slices.Equal(taken, []int{4, 3, 1}) || took != want {
				t.Errorf("with a limit of %d, it took %v in %s of the test's clock", limit, taken, took)
			}
		})
	}
}
