package owners

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Tool describes how one tool marks what it manages. Operators add their own
// in the configuration file.
type Tool struct {
	// Kind is what its instances are called in Kind/namespace/name.
	Kind string `json:"kind"`
	// FieldManagers are the names it writes under. A trailing * matches a prefix.
	FieldManagers []string `json:"fieldManagers"`
	// Name and Namespace are the marks that name the instance. A tool without
	// Name is known by its field manager alone.
	Name      objmeta.Key `json:"name,omitzero"`
	Namespace objmeta.Key `json:"namespace,omitzero"`
	// Users are patterns of the accounts it deletes under. A tool without them
	// runs as whoever calls it.
	Users []string `json:"users,omitempty"`

	// refine reads what the keys above cannot express; false drops the claim.
	refine func(view, *Claim) bool
	// otherKeys are further marks that refine reads.
	otherKeys []objmeta.Key
	// wraps are the tools that this one drives, whose marks are then its own.
	wraps []string
	// checksMarks is true for a tool that deletes an object only after it has seen its own marks there.
	checksMarks bool
}

// WritesAs reports whether a field manager belongs to the tool.
func (t Tool) WritesAs(fieldManager string) bool {
	return slices.ContainsFunc(t.FieldManagers, func(name string) bool {
		prefix, isPrefix := strings.CutSuffix(name, "*")
		if isPrefix {
			return strings.HasPrefix(fieldManager, prefix)
		}
		return fieldManager == name
	})
}

// Marks returns the keys that name the tool's instances.
func (t Tool) Marks() []objmeta.Key {
	keys := append([]objmeta.Key{t.Name, t.Namespace}, t.otherKeys...)
	return slices.DeleteFunc(keys, func(k objmeta.Key) bool { return k == objmeta.Key{} })
}

func (t Tool) validate() error {
	switch {
	case t.Kind == "" || strings.ContainsAny(t.Kind, "/ ,"):
		return errors.New("kind must be one word")
	case len(t.FieldManagers) == 0 || slices.Contains(t.FieldManagers, "") || slices.Contains(t.FieldManagers, "*"):
		return errors.New("fieldManagers must name the tool's field managers")
	case t.Name.Label != "" && t.Name.Annotation != "", t.Namespace.Label != "" && t.Namespace.Annotation != "":
		return errors.New("a mark is a label or an annotation, not both")
	case t.Name == objmeta.Key{} && t.Namespace != objmeta.Key{}:
		return errors.New("namespace needs name")
	}
	for _, user := range t.Users {
		if _, err := path.Match(user, ""); err != nil {
			return fmt.Errorf("user %q: %w", user, err)
		}
	}
	return nil
}

// Tools is a table of tools.
type Tools []Tool

// BuiltinTools returns the tools that fluxguard knows by itself.
func BuiltinTools() Tools {
	return slices.Concat(fluxTools(), Tools{helm(), argoCD()}, tableTools())
}

// ChecksMarks reports whether a kind of manager deletes an object only after it has seen its own marks there.
func (ts Tools) ChecksMarks(kind string) bool {
	return slices.ContainsFunc(ts, func(t Tool) bool { return t.Kind == kind && t.checksMarks })
}

// DrivesHelm reports whether a kind of manager applies and deletes through Helm.
func (ts Tools) DrivesHelm(kind string) bool {
	return slices.ContainsFunc(ts, func(t Tool) bool { return t.Kind == kind && slices.Contains(t.wraps, flux.Helm) })
}

// With returns the table with further rows, or says which row is wrong.
func (ts Tools) With(extra ...Tool) (Tools, error) {
	all := slices.Clone(ts)
	for _, tool := range extra {
		if err := tool.validate(); err != nil {
			return nil, fmt.Errorf("tool %q: %w", tool.Kind, err)
		}
		if _, taken := all.Find(tool.Kind); taken {
			return nil, fmt.Errorf("tool %q: that kind is already known", tool.Kind)
		}
		all = append(all, tool)
	}
	return all, nil
}

// Find returns the tool whose instances have a kind.
func (ts Tools) Find(kind string) (Tool, bool) {
	i := slices.IndexFunc(ts, func(t Tool) bool { return t.Kind == kind })
	if i < 0 {
		return Tool{}, false
	}
	return ts[i], true
}
