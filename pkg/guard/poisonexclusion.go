package guard

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

// ReadPoison is [ParsePoison] for an unstructured object.
func ReadPoison(obj *unstructured.Unstructured) (*Poison, error) {
	var entry v1alpha1.PoisonImage
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &entry); err != nil {
		return nil, err
	}
	return ParsePoison(&entry)
}

// checkExclusion says why image automation cannot be kept from selecting an entry's images.
func (p *Poison) checkExclusion() error {
	switch {
	case p.Repository != "" && strings.Trim(p.Tag, "*") == "" && p.semver == nil:
		return errors.New("a ban of a whole repository cannot be excluded from image automation, which would have no tag left: name a tag or a range")
	case p.HasSelector():
		return errors.New("a ban in only some Namespaces cannot be excluded from image automation, which commits for all of them")
	}
	return nil
}

// ExcludeCommand returns the command that keeps image automation from selecting the entry's images.
// It is empty if the entry does that already, or cannot.
func (p *Poison) ExcludeCommand() string {
	if p.Excludes || p.checkExclusion() != nil {
		return ""
	}
	return "kubectl fluxguard poison add " + p.arguments + " --exclude"
}

// Images returns a text that is the same for two entries that name the same images.
func (p *Poison) Images() string { return p.arguments }

// TagPattern returns a regular expression for the banned tags, without anchors. It is empty for a version range, which is no such expression.
func (p *Poison) TagPattern() string {
	if p.semver != nil {
		return ""
	}
	// A tag has no other character that a regular expression would take for its own, and a class is written alike in both.
	return strings.NewReplacer(".", `\.`, "*", ".*", "?", ".").Replace(p.Tag)
}

// BansSelection reports whether an ImagePolicy would write an image into Git that the entry bans.
func (p *Poison) BansSelection(selection *flux.Selection) bool {
	selected, err := ParseReference(selection.Image)
	return err == nil && p.Matches(selected)
}
