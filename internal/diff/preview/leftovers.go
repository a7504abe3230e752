package preview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
)

// describeLeftovers names the fields that Git lacks and that the apply leaves running. It is empty if there are none.
func describeLeftovers(pair *desired.Pair) string {
	if pair.Err != nil || pair.Wanted == nil || pair.Live == nil || pair.Encrypted || pair.WhyNotApplied() != "" || pair.KeepsOthersFields() {
		return ""
	}
	// What the Helm CLI has added to a release, the next upgrade removes.
	var fields []string
	for _, d := range compare.LeftByFormerManagers(pair.Wanted, pair.Live, pair.Manager.FieldManager) {
		isOfThisRelease := pair.Manager.IsHelm() && strings.HasPrefix(d.Writer.Manager, "helm")
		if !isOfThisRelease && !pair.Ignored(d.Pointer) && !desired.IsBookkeeping(d) {
			fields = append(fields, fmt.Sprintf("%s (%s)", d.Path, d.Writer.Manager))
		}
	}
	if len(fields) == 0 {
		return ""
	}
	slices.Sort(fields)
	return "these fields are not in Git and stay, because a former manager still owns them: " + strings.Join(fields, ", ") +
		". To remove them: kubectl edit " + pair.ID.Target()
}
