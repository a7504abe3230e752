package worker

import (
	"errors"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/test/must"
)

type task struct {
	Do    string
	Value map[string]any
}

func TestMain(m *testing.M) {
	Serve(func(job task, at func(string)) (map[string]any, error) {
		at("a.yaml")
		switch job.Do {
		case "fail":
			return nil, errors.New("no")
		case "panic":
			panic("oh")
		case "wait":
			select {}
		case "spin":
			for {
				runtime.Gosched()
			}
		case "recurse":
			var recurse func() int
			recurse = func() int { return recurse() + 1 }
			recurse()
		case "grow":
			for kept := []string{}; len(kept) < 4*MaxMemory>>20; {
				kept = append(kept, strings.Repeat("x", 1<<20))
			}
		}
		return job.Value, nil
	})
	os.Exit(m.Run())
}

func TestAJobThatGoesWrongFailsAlone(t *testing.T) {
	pool := NewPool[task, map[string]any]()
	defer pool.Close()
	value := map[string]any{"whole": int64(1000000), "float": 1e6, "none": nil, "list": []any{map[string]any{}, "\xff"}}
	for _, tc := range []struct {
		do    string
		limit time.Duration
		want  string
	}{
		{"fail", time.Minute, "no"},
		{"panic", time.Minute, "rendering crashed: oh"},
		{"wait", 50 * time.Millisecond, "rendering takes longer than the limit of 500ms on the clock"},
		{"spin", 500 * time.Millisecond, "rendering takes longer than the limit of 500ms of CPU time"},
		{"recurse", time.Minute, "a.yaml: rendering nests without end"},
		{"grow", time.Minute, "a.yaml: rendering needs more than the limit of 512 MiB"},
	} {
		_, err := pool.Do(t.Context(), task{Do: tc.do}, tc.limit)
		must.Error(t, err, tc.want)

		if got, err := pool.Do(t.Context(), task{Value: value}, time.Minute); err != nil || !reflect.DeepEqual(got, value) {
			t.Errorf("after %s, the next job gave %#v, %v", tc.do, got, err)
		}
	}
}
