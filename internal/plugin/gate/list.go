package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Row is a gate with what waits at it.
type Row struct {
	*guard.Gate
	// Waiting is the newest revision of the followed source, if the gate is at another. Since is when that was fetched.
	Waiting string    `json:"waiting,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Problem says why it cannot be told what waits.
	Problem string `json:"problem,omitempty"`
	// Behind are the managers that read the gate, or a pin's copy of the gate.
	Behind []objmeta.Ref `json:"behind"`
	// Bypasses say what can change below the gate with no approval.
	Bypasses []string `json:"bypasses,omitempty"`
}

// List returns the gates in a namespace, or in all if that is empty, with what gets past each. gaps says what could not be read.
func List(ctx context.Context, c *verb.Cluster, namespace string) (rows []Row, gaps []string, err error) {
	listManagers := parallel.Start(func() (*survey.Survey, error) { return c.Managers(ctx) })
	var sources []*unstructured.Unstructured
	parallel.InOrder(c.Client.InFlight(), flux.HoldableKinds(), func(kind schema.GroupKind, awaitTurn func()) {
		listed, err := c.Client.List(ctx, kube.Query{Kind: kind, Namespace: namespace})
		awaitTurn()
		if sources = append(sources, listed...); err != nil {
			gaps = append(gaps, fmt.Sprintf("could not list the gates of the kind %s: %s", kind.Kind, verb.Describe(err)))
		}
	})
	found, err := listManagers()
	if err != nil {
		return nil, nil, err
	}
	managers := found.All()
	if rows = RowsOf(sources, managers); len(rows) > 0 {
		gaps = append(gaps, found.Gaps()...)
	}
	for i := range rows {
		if rows[i].Problem != "" {
			gaps = append(gaps, rows[i].Problem)
		}
		gated := dependingOn(rows[i].Object, managers)
		inside := slices.Concat(gated, flux.Below(gated, managers))
		for _, m := range inside {
			bypasses, err := bypassesOf(ctx, c, m, inside, managers)
			if err != nil {
				gaps = append(gaps, fmt.Sprintf("could not tell whether %s gets past the gate: %s", m.ID, verb.Describe(err)))
			}
			rows[i].Bypasses = append(rows[i].Bypasses, bypasses...)
		}
	}
	return rows, gaps, nil
}

// RowsOf returns the gates among some sources, without the bypasses.
func RowsOf(sources []*unstructured.Unstructured, managers []*flux.Manager) []Row {
	rows := []Row{}
	for _, source := range sources {
		gate := guard.ReadGate(source)
		if gate == nil {
			continue
		}
		row := Row{Gate: gate, Behind: refsOf(dependingOn(gate.Object, managers))}
		if i := slices.IndexFunc(sources, func(other *unstructured.Unstructured) bool { return objmeta.IDOf(other) == gate.Follows }); i < 0 {
			row.Problem = fmt.Sprintf("could not tell what waits at %s: %s", gate.Object, followsNothing(gate))
		} else if fetched := flux.StatusOf(sources[i]).Artifact; gate.KeepsOut(fetched.Revision) {
			row.Waiting, row.Since = fetched.Revision, fetched.LastUpdateTime.Time
		}
		rows = append(rows, row)
	}
	return rows
}

func followsNothing(gate *guard.Gate) string {
	return fmt.Sprintf("its annotation %s is %q, and no %s has that name", v1alpha1.FollowsAnnotation, gate.Follows.Name, gate.Follows.Kind)
}

// bypassesOf says how a manager that is behind or below a gate can change with no approval. inside are all such managers.
func bypassesOf(ctx context.Context, c *verb.Cluster, m *flux.Manager, inside, managers []*flux.Manager) (bypasses []string, err error) {
	for _, parent := range managers {
		if parent.Applies(m) && !slices.Contains(inside, parent) {
			bypasses = append(bypasses, fmt.Sprintf("%s is not behind the gate, and can change the spec of %s, its source included", parent.ID, m.ID))
		}
	}
	moves, err := whatMoves(ctx, c, m)
	if moves != "" {
		bypasses = append(bypasses, fmt.Sprintf("%s %s", m.ID, moves))
	}
	return bypasses, err
}

// whatMoves says how a manager gets new revisions by itself. It is empty for a manager that stays at one version.
func whatMoves(ctx context.Context, c *verb.Cluster, m *flux.Manager) (string, error) {
	if m.Source.Name == "" {
		return "", nil
	}
	if m.Source.Kind == "HelmRepository" {
		release, err := c.Client.Get(ctx, m.ID)
		if release == nil {
			return "", err
		}
		version, _, _ := unstructured.NestedString(release.Object, "spec", "chart", "spec", "version")
		if isOneVersion(version) {
			return "", nil
		}
		return fmt.Sprintf("upgrades to each new chart in the version range %q", cmp.Or(version, "*")), nil
	}
	source, err := c.Client.Get(ctx, flux.SourceID(m.Source))
	if source == nil || flux.HeldRevision(source) != "" || guard.ReadGate(source) != nil {
		return "", err
	}
	switch ref, _, _ := unstructured.NestedStringMap(source.Object, "spec", "ref"); {
	case ref["name"] == "" && isOneVersion(cmp.Or(ref["semver"], ref["tag"])):
		return "", nil
	case ref["semver"] != "":
		return fmt.Sprintf("deploys each new version in the range %q of %s", ref["semver"], m.Source), nil
	}
	return fmt.Sprintf("deploys each new revision of %s, which is no gate", m.Source), nil
}

func isOneVersion(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimLeft(version, "=v"))
	return err == nil
}
