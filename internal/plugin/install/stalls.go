package install

import (
	"context"
	"fmt"
	"slices"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/plugin/conflicts"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// FindStalls returns the conflicts over which the owner rule would stall a manager, if it were installed with some options.
func (c *Cluster) FindStalls(ctx context.Context, options Options) (*conflicts.Report, error) {
	if options.Modes.Of(guard.RuleOwner) != config.Enforce {
		return &conflicts.Report{}, nil
	}
	found, err := conflicts.Find(ctx, c.Cluster, conflicts.Options{})
	if err != nil {
		return nil, fmt.Errorf("looking for conflicts: %w", err)
	}
	found.Items = slices.DeleteFunc(found.Items, func(finding survey.Finding) bool {
		return !options.guardsOwnerOf(finding.Object) || isStalledAlready(finding.Claimants)
	})
	return found, nil
}

// isStalledAlready is true where a running webhook refuses all claimants but one. An upgrade makes that no worse.
func isStalledAlready(claimants []owners.Claimant) bool {
	running := slices.DeleteFunc(slices.Clone(claimants), func(c owners.Claimant) bool { return c.Standing == owners.Stalled })
	return len(running) < len(claimants) && len(running) <= 1
}

// guardsOwnerOf reports whether the owner rule sees an object. A Helm release has the kind flux.Helm.
func (o Options) guardsOwnerOf(id objmeta.ID) bool {
	if guard.IsUnguarded(id.Home()) {
		return false
	}
	return kinds.Of(id.GroupKind()).OneOwner || id.Kind == flux.Helm || slices.Contains(o.Components, manifests.OwnerAllKinds)
}
