// Package config reads the file in which operators extend what the webhook
// and the plugin know.
package config

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Config is the built-in tables with the operator's rows added.
type Config struct {
	Tools owners.Tools
	// ExtraTools are the operator's own rows of Tools.
	ExtraTools owners.Tools
	// Tracked are the kinds whose locks the webhook watches.
	Tracked []schema.GroupKind
	// ImageKinds are the operator's own rows of the table of kinds.
	ImageKinds kinds.Extra
	// Diff fits the pull-request check to a repository.
	Diff Diff
	// Content is the file, or nil if there is none.
	Content []byte
}

type file struct {
	Tools []owners.Tool `json:"tools"`
	// TrackedKinds are written Kind.group.
	TrackedKinds []string    `json:"trackedKinds"`
	ImageKinds   []imageKind `json:"imageKinds"`
	Diff         Diff        `json:"diff"`
}

// Builtin returns the tables without any rows of the operator's.
func Builtin() Config {
	tracked := kinds.Where(func(kind kinds.Kind) bool { return kind.Tracked })
	return Config{Tools: owners.BuiltinTools(), Tracked: kinds.GroupKinds(tracked)}
}

// Parse reads the content of a file.
func Parse(content []byte) (Config, error) {
	config := Builtin()
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err == nil {
		err = config.extend(content)
	}
	return config, err
}

// Load reads a file. An empty path gives the built-in tables.
func Load(path string) (Config, error) {
	if path == "" {
		return Builtin(), nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("reading the configuration: %w", err)
	}
	config, err := Parse(content)
	if err != nil {
		return Config{}, fmt.Errorf("configuration %s: %w", path, err)
	}
	return config, nil
}

func (c *Config) extend(content []byte) (err error) {
	var f file
	if err := yaml.UnmarshalStrict(content, &f); err != nil {
		return err
	}
	if c.Tools, err = c.Tools.With(f.Tools...); err != nil {
		return err
	}
	c.ExtraTools, c.Diff, c.Content = f.Tools, f.Diff, content
	if err := cmp.Or(c.addImageKinds(f.ImageKinds), f.Diff.check()); err != nil {
		return err
	}
	for _, name := range f.TrackedKinds {
		kind := schema.ParseGroupKind(name)
		switch {
		case kind.Kind == "" || kind.Kind[:1] != strings.ToUpper(kind.Kind[:1]) || strings.ContainsAny(name, "/ "):
			return fmt.Errorf("tracked kind %q is not Kind.group, such as Ingress.networking.k8s.io", name)
		case kind == schema.GroupKind{Kind: "Secret"}:
			return fmt.Errorf("tracked kind %q: the webhook never reads Secrets", name)
		case !c.Tracks(kind):
			c.Tracked = append(c.Tracked, kind)
		}
	}
	return nil
}

// Tracks reports whether the webhook watches the locks of a kind.
func (c Config) Tracks(kind schema.GroupKind) bool { return slices.Contains(c.Tracked, kind) }
