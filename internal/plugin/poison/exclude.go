package poison

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// offerExclusion names the policies that would write a banned image into Git.
func (impact *Impact) offerExclusion(result *verb.Result, entry *guard.Poison) {
	for _, selection := range impact.Policies {
		result.Warnf("%s %s", selection.Policy, ExplainSelection(selection, entry))
	}
}

// ExplainSelection completes a sentence that starts with an ImagePolicy which selects a banned image.
func ExplainSelection(selection *flux.Selection, entry *guard.Poison) string {
	remedy := "Change that policy in Git"
	if command := entry.ExcludeCommand(); command != "" {
		remedy = "To have it select another tag: " + command
	} else if entry.Excludes {
		remedy = "The ban's exclusion has not taken effect yet. If that lasts: kubectl describe " + selection.Repository.Target()
	}
	return fmt.Sprintf("selects %s, so image automation will commit it again. %s", selection.Image, remedy)
}

// Exclude keeps image automation from selecting the images of a stored entry. confirm gets a line for each policy
// whose selection changes, while no automation may commit. An error from confirm takes the exclusion back.
func Exclude(ctx context.Context, c *verb.Cluster, entry *v1alpha1.PoisonImage, timeout time.Duration, confirm func(changes []string) error) (*verb.Result, error) {
	result := &verb.Result{Object: entry, Action: "excluded from image automation"}
	if !c.Writes() {
		result.Detailf("only a scan shows which tag each policy would select instead, and a dry run makes none")
		return result, nil
	}
	err := c.Holds("excluding").TryExclusion(ctx, entry.Name, timeout, func(trial hold.Trial) error {
		var changes []string
		for i, after := range trial.After {
			switch before := trial.Before[i]; after.Image {
			case before.Image:
				result.Detailf("%s still selects %s", after.Policy, cmp.Or(after.Image, "nothing"))
			case "":
				changes = append(changes, fmt.Sprintf("%s has no tag left in place of %s, so Git keeps what it has", after.Policy, before.Image))
			default:
				changes = append(changes, fmt.Sprintf("%s selects %s in place of %s, and image automation will commit that", after.Policy, after.Image, before.Image))
			}
		}
		for _, unheld := range trial.Unheld {
			result.Warnf("%s cannot be held: %s", unheld.Manager, unheld.Why)
		}
		if len(trial.Before) == 0 {
			result.Detailf("no ImagePolicy selects from that repository now")
		}
		if len(changes) == 0 {
			return nil
		}
		return confirm(changes)
	})
	if err != nil {
		return nil, fmt.Errorf("PoisonImage/%s stays in force, and is not excluded from image automation: %w", entry.Name, err)
	}
	entry.Spec.ExcludeFromAutomation = true
	return result, nil
}
