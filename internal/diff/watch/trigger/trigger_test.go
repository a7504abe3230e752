package trigger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// eventsAt behaves like Resource with one event at each offset from the start.
func eventsAt(offsets ...time.Duration) Trigger {
	return func(ctx context.Context, due func(Scope)) {
		start := time.Now()
		due(Scope{All: true})
		for _, offset := range offsets {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Until(start.Add(offset))):
				due(Scope{Touched: sets.New(objmeta.ID{Name: offset.String()})})
			}
		}
		<-ctx.Done()
	}
}

func TestCombinations(t *testing.T) {
	for names, want := range map[string]string{
		"oneoff":                    "all@0 exit",
		"interval":                  "all@10 stopped",
		"resource":                  "all@0 3@5 stopped",
		"oneoff,resource":           "all@0 exit",
		"oneoff,interval":           "all@0 all@10 stopped",
		"interval,resource":         "all@0 3@5 all@10 stopped",
		"Resource, oneoff,interval": "all@0 3@5 all@10 stopped",
	} {
		t.Run(names, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				plan, err := Parse(strings.Split(names, ","), 10*time.Minute)
				if err != nil {
					t.Fatal(err)
				}
				ctx, cancel := context.WithTimeout(t.Context(), 19*time.Minute)
				defer cancel()
				burst := eventsAt(5*time.Minute, 5*time.Minute+time.Millisecond, 5*time.Minute+100*time.Millisecond)

				start := time.Now()
				var got []string
				err = Run(ctx, plan.Trigger(burst), func(_ context.Context, scope Scope) error {
					size := fmt.Sprint(len(scope.Touched))
					if scope.All {
						size = "all"
					}
					got = append(got, fmt.Sprintf("%s@%.0f", size, time.Since(start).Truncate(5*time.Minute).Minutes()))
					return nil
				})
				got = append(got, map[error]string{nil: "exit", context.DeadlineExceeded: "stopped"}[err])
				if strings.Join(got, " ") != want {
					t.Errorf("passes: %v, want %s", got, want)
				}
				if plan.Continuous() != (err != nil) {
					t.Errorf("Continuous() = %t, but Run returned %v", plan.Continuous(), err)
				}
			})
		})
	}
}

func TestFailedPassIsRetriedWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		start := time.Now()
		var seconds []int
		_ = Run(ctx, eventsAt(), func(_ context.Context, scope Scope) error {
			if !scope.All {
				t.Errorf("the retry lost its scope: %+v", scope)
			}
			if seconds = append(seconds, int(time.Since(start).Seconds())); len(seconds) < 4 {
				return errors.New("connection refused")
			}
			return nil
		})
		if want := []int{0, 1, 3, 7}; !slices.Equal(seconds, want) {
			t.Errorf("passes at %v s, want %v", seconds, want)
		}
	})
}

func TestOneoffReturnsTheErrorOfItsOnlyPass(t *testing.T) {
	failure, passes := errors.New("forbidden"), 0
	err := Run(t.Context(), Oneoff, func(context.Context, Scope) error { passes++; return failure })
	if !errors.Is(err, failure) || passes != 1 {
		t.Errorf("got %v after %d passes, want %v after 1", err, passes, failure)
	}
}

func TestParseRefuses(t *testing.T) {
	for name, want := range map[string]string{
		"cron":     `unknown trigger "cron": choose from oneoff, interval and resource`,
		"interval": "interval 10ms is too short: the least is 1s",
	} {
		if _, err := Parse([]string{name}, 10*time.Millisecond); err == nil || err.Error() != want {
			t.Errorf("Parse(%s) = %v, want %s", name, err, want)
		}
	}
}

func TestWhichUpdatesCount(t *testing.T) {
	const flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, "
	for _, tc := range []struct {
		before, after string
		counts        bool
	}{
		{"kind: Service, status: {a: 1}, metadata: {resourceVersion: '1'}", "kind: Service, status: {a: 2}, metadata: {resourceVersion: '2'}", false},
		{"kind: ConfigMap, data: {a: b}", "kind: ConfigMap, data: {a: c}", true},
		{"kind: Pod, metadata: {labels: {a: b}}", "kind: Pod, metadata: {labels: {a: c}}", true},
		{flux + "status: {lastAppliedRevision: a}", flux + "status: {lastAppliedRevision: b}", true},
		{flux + "status: {conditions: [{type: Ready, status: 'True'}]}", flux + "status: {conditions: [{type: Ready, status: Unknown}]}", false},
		{flux + "status: {conditions: [{type: Ready, status: 'True'}]}", flux + "status: {conditions: [{type: Ready, status: 'False'}]}", true},
	} {
		sum := func(fields string) [32]byte {
			object := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte("{"+fields+"}"), object); err != nil {
				t.Fatal(err)
			}
			f, err := toFingerprint(object)
			if err != nil {
				t.Fatal(err)
			}
			return f.(*fingerprint).sum
		}
		if counts := sum(tc.before) != sum(tc.after); counts != tc.counts {
			t.Errorf("%s -> %s: counts = %t", tc.before, tc.after, counts)
		}
	}
}
