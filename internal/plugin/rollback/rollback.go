// Package rollback takes a workload or a Helm release back to its last good revision.
//
// kubectl's rollback of a workload would be a write of its own, and a rollback has to land together with its lock.
package rollback

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/guard"
)

// The reasons to pass over a revision. Each completes "revision 3 …".
const (
	faultAbandoned   = "was abandoned by an earlier rollback"
	faultUnavailable = "never became available"
	faultBanned      = "has the poison image "
)

// passedOver is a revision that a rollback does not choose.
type passedOver struct {
	number int64
	fault  string
}

func stepsOver(passed []passedOver) (steps []string) {
	for _, p := range passed {
		steps = append(steps, fmt.Sprintf("passes over revision %d, which %s", p.number, p.fault))
	}
	return steps
}

func noGoodRevision(passed []passedOver) error {
	faults := make([]string, len(passed))
	for i, p := range passed {
		faults[i] = fmt.Sprintf("revision %d %s", p.number, p.fault)
	}
	return fmt.Errorf("it has no good revision to go back to: %s. To go to one of those all the same, name it: --rollback=REVISION", strings.Join(faults, "; "))
}

// describeChange says what becomes of the container or volume that is to have an image.
func describeChange(running []guard.Image, image guard.Image) string {
	switch i := slices.IndexFunc(running, func(other guard.Image) bool { return other.Where == image.Where }); {
	case i < 0:
		return "is added with " + image.Reference
	case running[i] != image:
		return fmt.Sprintf("goes from %s to %s", running[i].Reference, image.Reference)
	}
	return "stays at " + image.Reference
}

// sameImages is the record of a rollback that abandons no image.
const sameImages = "true"

// Record returns the value of v1alpha1.LockRollbackAnnotation for a rollback that abandons some images.
func Record(abandoned []string) string { return cmp.Or(strings.Join(abandoned, ","), sameImages) }

// Images is the inverse of [Record]. It also takes the empty record of a lock without a rollback.
func Images(record string) []string {
	if record == sameImages || record == "" {
		return nil
	}
	return strings.Split(record, ",")
}
