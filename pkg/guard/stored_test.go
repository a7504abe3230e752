package guard_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

// What users have stored with any release must open whole in this one.
func TestEachStoredFormatIsRead(t *testing.T) {
	for _, file := range []string{"format-1.yaml", "later.yaml"} {
		documents := strings.Split(string(must.Value(os.ReadFile("testdata/stored/"+file))), "\n---\n# reads: ")[1:]
		if len(documents) < 3 {
			t.Fatalf("%s has %d objects", file, len(documents))
		}
		for _, document := range documents {
			want, manifest, _ := strings.Cut(document, "\n")
			if got := strings.Join(readStored(object.Parse(manifest)), " | "); got != want {
				t.Errorf("%s:\n got %s\nwant %s", file, got, want)
			}
		}
	}
}

func readStored(obj object.Object) (found []string) {
	add := func(isThere bool, words ...any) {
		if isThere {
			found = append(found, fmt.Sprint(words...))
		}
	}
	if lock := guard.ReadLock(obj, nil); lock != nil {
		add(true, lock)
		add(lock.Allow != nil, "allows ", lock.Allow)
		add(lock.Rollback != "", "rolled back from ", lock.Rollback)
		add(lock.NoHold, "without a hold")
	}
	holds := must.Value(flux.HoldsOf(obj))
	add(holds.Causes() != nil, "held for ", holds.Causes())
	if holds.Pause != nil && holds.Pause.Was != nil {
		add(true, "suspend was ", *holds.Pause.Was)
	}
	add(holds.Resume != nil, "resuming")
	to, isTransferred := owners.TransferOf(obj)
	add(isTransferred, "transferred to ", to)
	contest, isContested := guard.RecordedContest(obj)
	add(isContested, "contested by ", contest.Claimant, ", dropped: ", contest.OwnerDropped)
	exemption := guard.ReadExemption(obj, nil)
	add(exemption != nil, exemption)

	switch obj.GetKind() {
	case "Freeze":
		freeze := must.Value(guard.ReadFreeze(obj.Unstructured))
		add(true, freeze, " until ", freeze.NextChange(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)).Format(time.RFC3339))
	case "PoisonImage":
		images := []string{"ghcr.io/acme/web:1.4.2", "ghcr.io/acme/web:1.4.3", "mirror.example/acme/web:1.4.2", "other@sha256:" + strings.Repeat("0123456789abcdef", 4)}
		add(true, "bans ", slices.DeleteFunc(images, func(image string) bool { return !parsePoison(obj).Matches(must.Value(guard.ParseReference(image))) }))
	}
	return found
}
