// Package freeze schedules freezes, and says when a Namespace is frozen.
package freeze

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// shownWindows is how many windows a listing has for each Freeze.
const shownWindows = 3

// Kind returns that of a Freeze.
func Kind() schema.GroupKind { return v1alpha1.GroupVersion().WithKind("Freeze").GroupKind() }

// Read returns the valid Freezes, and says what is wrong with each of the others.
func Read(ctx context.Context, client *kube.Client) (freezes guard.Freezes, malformed []string, err error) {
	err = each(ctx, client, func(obj *unstructured.Unstructured, freeze *guard.Freeze, problem error) {
		if problem == nil {
			freezes = append(freezes, freeze)
		} else {
			malformed = append(malformed, describeMalformed(obj, problem))
		}
	})
	return freezes, malformed, err
}

// each visits every Freeze, parsed or with what is wrong with it.
func each(ctx context.Context, client *kube.Client, visit func(*unstructured.Unstructured, *guard.Freeze, error)) error {
	err := client.Each(ctx, kube.Query{Kind: Kind()}, func(obj *unstructured.Unstructured) {
		freeze, problem := guard.ReadFreeze(obj)
		visit(obj, freeze, problem)
	})
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("reading the Freezes needs the ClusterRole fluxguard-viewer: %w", err)
	}
	return err
}

func describeMalformed(obj *unstructured.Unstructured, problem error) string {
	return fmt.Sprintf("Freeze/%s is malformed, and freezes nothing: %v", obj.GetName(), problem)
}

func readNamespaces(ctx context.Context, client *kube.Client) (namespaces []metav1.Object, err error) {
	err = client.EachMetadata(ctx, kube.Query{Kind: objmeta.NamespaceID("").GroupKind()}, func(obj *metav1.PartialObjectMetadata) {
		namespaces = append(namespaces, obj)
	})
	return namespaces, err
}

func explainMissingKind(err error) error {
	if meta.IsNoMatchError(err) {
		return errors.New("the cluster has no Freeze kind: install or upgrade fluxguard first")
	}
	return err
}

// Window is one stretch of a Freeze, in its zone. From is zero if it began over a year ago, and To if it never ends.
type Window struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// Format gives the window in a zone.
func (w Window) Format(zone *time.Location) string {
	format := func(t time.Time) string {
		if t.IsZero() {
			return "any time"
		}
		return t.In(zone).Format("Mon 2006-01-02 15:04 MST")
	}
	return format(w.From) + " to " + format(w.To)
}

// Row is a Freeze at one moment.
type Row struct {
	Name   string `json:"name"`
	Active bool   `json:"active"`
	// HoldsFlux is also true shortly before a window.
	HoldsFlux  bool        `json:"holdsFlux"`
	Scope      guard.Scope `json:"scope"`
	Allow      []string    `json:"allow,omitempty"`
	Reason     string      `json:"reason,omitempty"`
	TimeZone   string      `json:"timeZone"`
	Namespaces []string    `json:"namespaces"`
	// Windows has the present one, if any, and the next.
	Windows []Window `json:"windows"`
	// Refused are the managers that also deploy elsewhere, so that the Freeze cannot pause them. A change from Git that
	// no hold keeps out is refused, which stalls them. [Row.NameManagers] fills it in.
	Refused []objmeta.Ref `json:"refused,omitempty"`
	// Unbound are the managers that must run for Git to change a Freeze. Their changes to the kinds that cannot be held pass.
	Unbound []objmeta.Ref `json:"unbound,omitempty"`

	Zone *time.Location `json:"-"`
}

// RowOf looks for the Freeze's Namespaces among some.
func RowOf(f *guard.Freeze, namespaces []metav1.Object, now time.Time) Row {
	row := Row{
		Name: f.Name, Active: f.Contains(now), HoldsFlux: f.HoldsFlux(now), Scope: f.Scope, Allow: f.Allow, Reason: f.Reason,
		TimeZone: f.Zone().String(), Zone: f.Zone(), Namespaces: []string{}, Windows: []Window{},
	}
	for _, namespace := range namespaces {
		if f.Covers(namespace, now) {
			row.Namespaces = append(row.Namespaces, namespace.GetName())
		}
	}
	slices.Sort(row.Namespaces)
	for at := now; !at.IsZero() && len(row.Windows) < shownWindows; {
		var window Window
		if f.Contains(at) {
			window.From = f.LastChange(at)
		} else if window.From = f.NextChange(at); window.From.IsZero() {
			break
		} else {
			at = window.From
		}
		window.To = f.NextChange(at)
		at = window.To
		row.Windows = append(row.Windows, Window{window.From.In(f.Zone()), window.To.In(f.Zone())})
	}
	return row
}

// State is active, starting, scheduled or over.
func (r Row) State() string {
	switch {
	case r.Active:
		return "active"
	case r.HoldsFlux:
		return "starting"
	case len(r.Windows) == 0:
		return "over"
	}
	return "scheduled"
}

// String tells of the first window.
func (r Row) String() string {
	s := fmt.Sprintf("Freeze/%s is %s", r.Name, r.State())
	if len(r.Windows) > 0 {
		s += ", " + r.Windows[0].Format(r.Zone)
	}
	if r.Reason != "" {
		s += fmt.Sprintf(" (%q)", r.Reason)
	}
	return s + ", for " + r.describeNamespaces()
}

func (r Row) describeNamespaces() string {
	const shown = 8
	if more := len(r.Namespaces) - shown; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(r.Namespaces[:shown], ", "), more)
	}
	return cmp.Or(strings.Join(r.Namespaces, ", "), "no Namespace")
}

// List returns a row for each valid Freeze. gaps names the others, and what could not be read.
func List(ctx context.Context, c *verb.Cluster) (rows []Row, gaps []string, err error) {
	freezes, gaps, err := Read(ctx, c.Client)
	if err != nil {
		return nil, nil, err
	}
	namespaces, err := readNamespaces(ctx, c.Client)
	if err != nil {
		gaps = append(gaps, "could not list the Namespaces: "+verb.Describe(err))
	}
	var managers []*flux.Manager
	if found, err := c.Managers(ctx); err != nil {
		gaps = append(gaps, "could not list the managers: "+verb.Describe(err))
	} else if managers = found.All(); len(freezes) > 0 {
		gaps = append(gaps, found.Gaps()...)
	}
	rows = []Row{}
	for _, f := range freezes {
		row := RowOf(f, namespaces, time.Now())
		row.NameManagers(freezes, managers)
		rows = append(rows, row)
	}
	return rows, gaps, nil
}
