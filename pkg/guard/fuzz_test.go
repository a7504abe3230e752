package guard_test

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/object"
)

// Whatever the keys of a lock say, it fails towards locked, and its denial is one harmless line
// that cannot pass for a contest.
func FuzzLockKeys(f *testing.F) {
	f.Add("all", "alice", "INC-1", "2027-06-01T00:00:00Z")
	f.Add("Images", `a "b", c`, "this is immutable", "friday")
	f.Add("", "x is owned by y,", "\x1b[2J\n"+ownedByA+", so", "\xff\"")
	f.Add("false", "", `\"`, "2020-01-01T00:00:00+14:00")
	base, g := web(), newCluster().guard()
	f.Fuzz(func(t *testing.T, scope, by, reason, expires string) {
		obj := object.Object{Unstructured: base.DeepCopy()}
		obj.SetLabels(map[string]string{v1alpha1.LockedLabel: scope})
		obj.SetAnnotations(map[string]string{v1alpha1.LockedByAnnotation: by, v1alpha1.LockReasonAnnotation: reason, v1alpha1.LockExpiresAnnotation: expires})
		verdict, err := g.Judge(t.Context(), guard.CheckLock, kubectl("bob").deletes(obj))

		at, unreadable := time.Parse(time.RFC3339, strings.TrimSpace(expires))
		locked := strings.ToLower(scope) != "false" && (unreadable != nil || at.After(g.Now()))
		if err != nil || verdict.Denied() != locked {
			t.Fatalf("got %q, %v; locked is %t", verdict.Denial, err, locked)
		}
		if strings.ContainsFunc(verdict.Denial, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Fatalf("%q would act on a terminal", verdict.Denial)
		}
		if contests := guard.ContestsOf(&flux.Manager{Failure: `admission webhook "lock.fluxguard.io" denied the request: ` + verdict.Message()}); len(contests) > 0 {
			t.Fatalf("%q reads as %v", verdict.Denial, contests)
		}
	})
}

// A refused claim is read back from a Ready condition, whatever follows it there.
func FuzzContestsOf(f *testing.F) {
	for _, seed := range []string{"", `" is owned by "`, "\n" + refusedClaim, ` is owned by ,`, `"\`} {
		f.Add(seed)
	}
	verdict, err := newCluster(kustomization("a", shopID)).guard().Judge(f.Context(), guard.CheckOwner, claimOfB(shop()))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		guard.ContestsOf(&flux.Manager{Failure: rest}) // must not panic
		contests := guard.ContestsOf(&flux.Manager{Failure: `admission webhook "owner.fluxguard.io" denied the request: ` + verdict.Message() + rest})
		if len(contests) == 0 || contests[0].Object.String()+" is owned by "+contests[0].Owner.String() != ownedByA {
			t.Fatalf("got %v", contests)
		}
	})
}
