package guard

import (
	_ "crypto/sha256" // A digest parses only if its algorithm is linked.
	_ "crypto/sha512" // The same.
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
	"unique"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
)

// Poison is a PoisonImage, parsed.
type Poison struct {
	Name string
	// Repository is in normal form. It is empty when only Digests are banned, and ends in /* for a prefix.
	Repository string
	// Tag is a tag or a glob. Empty means every tag.
	Tag     string
	Digests []string
	Expires time.Time
	// Excludes is true if image automation is to pass over the banned tags.
	Excludes bool
	// AnyRegistry matches [Poison.Path] in place of Repository.
	AnyRegistry bool

	strict bool
	// arguments are those of `poison add` that name the entry's images.
	arguments  string
	reason     string
	semver     *semver.Constraints
	namespaces labels.Selector
}

// ParsePoison checks an entry, and says what is wrong with a malformed one.
func ParsePoison(entry *v1alpha1.PoisonImage) (*Poison, error) {
	spec := entry.Spec
	p := &Poison{Name: entry.Name, Digests: slices.Clone(spec.Digests), AnyRegistry: spec.AnyRegistry, strict: spec.Strict}
	p.reason = unique.Make(spec.Reason).Value() // The thousands of entries of an advisory have one reason.
	if err := p.parseImage(strings.TrimSpace(spec.Image)); err != nil {
		return nil, err
	}
	if p.AnyRegistry && p.Path() == "*" {
		return nil, fmt.Errorf("image %s in any registry would ban every image", quote(spec.Image))
	}
	for _, d := range p.Digests {
		if _, err := digest.Parse(d); err != nil {
			return nil, fmt.Errorf("digest %s: %w", quote(d), err)
		}
	}
	if n := utf8.RuneCountInString(spec.Reason); n > MaxReasonLength {
		return nil, fmt.Errorf("the reason has %d characters, and the limit is %d", n, MaxReasonLength)
	}
	var err error
	if spec.Semver != "" {
		isOneTag := p.Tag != "" && !p.IsGlob()
		if p.Repository == "" || isOneTag {
			return nil, errors.New("a semver range needs a repository, alone or with a glob, not one tag or digest")
		}
		if p.semver, err = semver.NewConstraint(spec.Semver); err != nil {
			return nil, fmt.Errorf("semver range %s: %w", quote(spec.Semver), err)
		}
	}
	if spec.NamespaceSelector != nil {
		if p.namespaces, err = metav1.LabelSelectorAsSelector(spec.NamespaceSelector); err != nil {
			return nil, fmt.Errorf("namespaceSelector: %w", err)
		}
	}
	if spec.Expires != nil {
		p.Expires = spec.Expires.Time
	}
	p.arguments = shellWord(strings.TrimSpace(spec.Image))
	if spec.Semver != "" {
		p.arguments += " --semver " + shellWord(spec.Semver)
	}
	if spec.AnyRegistry {
		p.arguments += " --any-registry"
	}
	if p.Excludes = spec.ExcludeFromAutomation; p.Excludes {
		if err := p.checkExclusion(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Poison) parseImage(image string) error {
	if strings.HasPrefix(image, "sha256:") {
		image = "@" + image
	}
	named, pinned, hasDigest := strings.Cut(image, "@")
	if hasDigest {
		p.Digests = append(p.Digests, pinned)
		if named == "" {
			return nil
		}
	}

	// A letter stands in for each wildcard, so that the rest can be read as a reference.
	repository, tag := named, ""
	if colon := strings.LastIndex(named, ":"); colon > strings.LastIndex(named, "/") {
		repository, p.Tag = named[:colon], named[colon+1:]
		p.Tag = withWildcardForX(p.Tag)
		tag = ":" + strings.NewReplacer("*", "x", "?", "x", "[^", "x", "[", "x", "]", "x").Replace(p.Tag)
	}
	const standIn = "/x/x" // With one part, docker.io/* would be read as an official image.
	prefix, isPrefix := strings.CutSuffix(repository, "/*")
	switch {
	case repository != "" && strings.Trim(repository, "*/") == "":
		return fmt.Errorf("image %s would ban every image", quote(image))
	case strings.Contains(prefix, "*"):
		return fmt.Errorf("image %s: a * in a repository must be all of its last part, as in vendor/*", quote(image))
	case !hasDigest && isRegistry(repository, p.Tag):
		return fmt.Errorf("image %s is a registry, and names no image. To ban all of its images, write %s", quote(image), quote(image+"/*"))
	case isPrefix:
		repository = prefix + standIn
	}
	ref, err := parseReference(repository + tag)
	if err != nil {
		return fmt.Errorf("image %s: %w", quote(image), errors.Unwrap(err))
	}
	if isPrefix {
		ref.Repository = strings.TrimSuffix(ref.Repository, standIn) + "/*"
	}
	if _, err := path.Match(p.Tag, ""); err != nil {
		return fmt.Errorf("tag glob %s: %w", quote(p.Tag), err)
	}
	if p.Tag != "" || !hasDigest {
		p.Repository = ref.Repository
	}
	if p.Repository == repository {
		p.Repository = repository // The entry keeps the image as it was written, and then needs no second copy.
	}
	return nil
}

// withWildcardForX reads a version such as 1.2.x as the glob 1.2.*, which also matches a tag that is literally 1.2.x.
func withWildcardForX(tag string) string {
	version, variant, hasVariant := strings.Cut(tag, "-")
	series := version
	for strings.HasSuffix(strings.ToLower(series), ".x") {
		series = series[:len(series)-len(".x")]
	}
	if series == version || !consistsOf(strings.TrimPrefix(series, "v"), "0123456789.") {
		return tag
	}
	if hasVariant {
		return series + ".*-" + variant
	}
	return series + ".*"
}

// isRegistry reports whether what would be read as an official image of Docker Hub, and its tag, are a host and its port.
func isRegistry(repository, tag string) bool {
	isHost := !strings.Contains(repository, "/") && (strings.Contains(repository, ".") || repository == "localhost")
	return isHost && (tag == "" || len(tag) >= len("443") && consistsOf(tag, "0123456789"))
}

func consistsOf(text, characters string) bool {
	return text != "" && strings.Trim(text, characters) == ""
}

// IsGlob reports whether Tag has wildcards.
func (p *Poison) IsGlob() bool { return strings.ContainsAny(p.Tag, "*?[") }

// IsPrefix reports whether the entry is for every repository under a prefix.
func (p *Poison) IsPrefix() bool { return strings.HasSuffix(p.Repository, "/*") }

// IsWide reports whether the entry is for more than one repository.
func (p *Poison) IsWide() bool { return p.IsPrefix() || p.AnyRegistry && p.Repository != "" }

// Path returns Repository without its registry, and an official image without library/, which mirrors may leave out.
func (p *Poison) Path() string {
	if official, isOfficial := strings.CutPrefix(p.Repository, "docker.io/library/"); isOfficial && official != "*" {
		return official
	}
	_, rest, _ := strings.Cut(p.Repository, "/")
	return rest
}

// Covers reports whether the entry is about a repository in normal form, whatever the tag.
func (p *Poison) Covers(repository string) bool {
	switch {
	case !p.IsWide():
		return repository == p.Repository
	case !p.AnyRegistry:
		return strings.HasPrefix(repository, strings.TrimSuffix(p.Repository, "*"))
	case p.IsPrefix():
		return strings.Contains(repository, "/"+strings.TrimSuffix(p.Path(), "*"))
	}
	return strings.HasSuffix(repository, "/"+p.Path())
}

// Active reports whether the entry counts at a time.
func (p *Poison) Active(now time.Time) bool { return p.Expires.IsZero() || now.Before(p.Expires) }

// HasSelector reports whether the entry applies only in some Namespaces.
func (p *Poison) HasSelector() bool { return p.namespaces != nil }

// AppliesIn reports whether the entry covers a Namespace with these labels.
func (p *Poison) AppliesIn(namespaceLabels map[string]string) bool {
	return p.namespaces == nil || p.namespaces.Matches(labels.Set(namespaceLabels))
}

// Matches reports whether the entry bans an image.
func (p *Poison) Matches(ref Reference) bool {
	if ref.Digest != "" && slices.Contains(p.Digests, ref.Digest) {
		return true
	}
	if !p.Covers(ref.Repository) {
		return false
	}
	if matched, _ := path.Match(p.Tag, ref.Tag); p.Tag != "" && !matched {
		return false
	}
	return p.semver == nil || inRange(p.semver, ref.Tag)
}

// inRange also reads a suffix as a variant: 1.4.2-alpine is 1.4.2.
func inRange(constraints *semver.Constraints, tag string) bool {
	version, err := semver.NewVersion(tag)
	if err != nil {
		return false
	}
	// A commit's hash or a date would pass for a major version.
	if version.Major() >= 10_000 && !strings.Contains(tag, ".") {
		return false
	}
	withoutSuffix := semver.New(version.Major(), version.Minor(), version.Patch(), "", "")
	return constraints.Check(version) || constraints.Check(withoutSuffix)
}
