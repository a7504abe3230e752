package match

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/guard"
)

// step says how coarse the filter is: the smallest unit by which it still tells every banned image from other images.
type step int

const (
	byTag step = iota
	byRepository
	byPrefix
	byNothing
)

// repositories names the repositories that a PoisonImage covers. With anyRegistry, name has no registry. A prefix ends in /*.
type repositories struct {
	name        string
	anyRegistry bool
}

// imageRule says which images of some repositories the filter sends to the webhook.
type imageRule struct {
	repositories
	// tags are patterns. nil is every tag.
	tags []string
}

type imageRules map[repositories]*imageRule

func rulesOf(entries []*guard.Poison) imageRules {
	rules := imageRules{}
	for _, entry := range entries {
		if entry.Repository == "" {
			continue
		}
		of := repositories{entry.Repository, entry.AnyRegistry}
		if entry.AnyRegistry {
			of.name = entry.Path()
		}
		switch rule := rules[of]; {
		case entry.Tag == "":
			rules[of] = &imageRule{repositories: of}
		case rule == nil:
			rules[of] = &imageRule{of, []string{tagPattern(entry.Tag)}}
		case rule.tags != nil:
			rule.tags = append(rule.tags, tagPattern(entry.Tag))
		}
	}
	for _, rule := range rules {
		slices.Sort(rule.tags)
		rule.tags = slices.Compact(rule.tags)
	}
	return rules
}

func tagPattern(tag string) string {
	pattern := regexp.QuoteMeta(tag)
	if beforeClass, _, hasClass := strings.Cut(pattern, `\[`); hasClass {
		pattern = beforeClass + `\*`
	}
	pattern = ":" + strings.ReplaceAll(strings.ReplaceAll(pattern, `\*`, ".*"), `\?`, ".")
	if untagged, _ := path.Match(tag, "latest"); untagged || strings.Trim(tag, "*") == "" {
		return "(" + pattern + ")?"
	}
	return pattern
}

// ruleKey is the key under which the filter looks a rule up. It is a part of the name that every image of the rule has.
type ruleKey struct {
	part     string
	isPrefix bool
}

func (r repositories) key() ruleKey {
	prefix, isPrefix := strings.CutSuffix(r.name, "/*")
	if r.mayBeUnwritten() {
		return ruleKey{"", true}
	}
	part, _, _ := strings.Cut(path.Base(prefix), ":")
	return ruleKey{part, isPrefix}
}

// mayBeUnwritten reports whether an image can be under this prefix without spelling it out, as nginx is under docker.io/library.
func (r repositories) mayBeUnwritten() bool {
	if r.anyRegistry {
		return r.name == "library/*"
	}
	return r.name == "docker.io/*" || r.name == "docker.io/library/*"
}

func (r *imageRule) pattern() string {
	tags := "(:.*)?"
	if r.tags != nil {
		tags = "(" + strings.Join(r.tags, "|") + ")"
	}
	return r.repositories.pattern() + tags
}

func (r repositories) pattern() string {
	const (
		hub      = `((?i:(index\.|registry-1\.)?docker\.io)\.?(:443)?/)?`
		official = `[^/:@]+`
	)
	exactly := func(name string) string { return strings.Replace(regexp.QuoteMeta(name), `\*`, "[^:@]+", 1) }
	host, rest, _ := strings.Cut(r.name, "/")
	switch {
	case r.anyRegistry && host == "library":
		return "((.*/)?" + exactly(r.name) + "|" + hub + official + ")"
	case r.anyRegistry:
		return "(.*/)?" + exactly(r.name)
	case host != "docker.io":
		name, port, hasPort := strings.Cut(host, ":")
		if !hasPort || strings.HasPrefix(host, "[") {
			return "(?i:" + regexp.QuoteMeta(host) + `)\.?(:443)?/` + exactly(rest)
		}
		return "(?i:" + regexp.QuoteMeta(name) + `)\.?:` + port + "/" + exactly(rest)
	case rest == "*": // A first part with a dot or a port is another registry.
		return `((?i:(index\.|registry-1\.)?docker\.io)\.?(:443)?/[^:@]+|[^/.:@]+/[^:@]+|` + official + ")"
	case rest == "library/*":
		return hub + "(library/[^:@]+|" + official + ")"
	case strings.HasPrefix(rest, "library/"):
		return hub + "(library/)?" + exactly(strings.TrimPrefix(rest, "library/"))
	}
	return hub + exactly(rest)
}

// parent returns the prefix one level up. It is false for a whole registry, and for the first part of a path in any registry.
func (r repositories) parent() (repositories, bool) {
	above := path.Dir(strings.TrimSuffix(r.name, "/*"))
	return repositories{above + "/*", r.anyRegistry}, above != "."
}

func (r *imageRule) size() int {
	return len(quote(r.pattern())) + len(r.key().part) + punctuation + len("^()(@|$)")
}

func (rules imageRules) size() (size int) {
	for _, rule := range rules {
		size += rule.size()
	}
	return size
}

func (rules imageRules) sorted() []*imageRule {
	return slices.SortedFunc(maps.Values(rules), func(a, b *imageRule) int {
		if a.name != b.name { // To build two patterns for each comparison would be most of the filter's time and garbage.
			return strings.Compare(a.name, b.name)
		}
		return cmp.Compare(len(a.repositories.pattern()), len(b.repositories.pattern()))
	})
}

// shrink widens the rules until they fit into room bytes, and returns how coarse they have become.
// It first widens the rules that save the most, so that one long advisory leaves the other bans precise.
func (rules imageRules) shrink(room int) step {
	excess := rules.size() - room
	if excess <= 0 {
		return byTag
	}
	mostTagsFirst := rules.sorted()
	slices.SortStableFunc(mostTagsFirst, func(a, b *imageRule) int { return len(b.tags) - len(a.tags) })
	for _, rule := range mostTagsFirst {
		excess -= rule.size()
		rule.tags = nil
		if excess += rule.size(); excess <= 0 {
			return byRepository
		}
	}
	for excess > 0 {
		families := rules.families()
		if len(families) == 0 {
			return byNothing
		}
		if hasSiblings := len(families[0]) > 1; hasSiblings {
			families = slices.DeleteFunc(families, func(family []*imageRule) bool { return len(family) == 1 })
		} else {
			families = ofLargestRoots(families)
		}
		for _, family := range families {
			if excess > 0 {
				excess -= rules.merge(family)
			}
		}
	}
	return byPrefix
}

// ofLargestRoots takes families of one rule each, and returns those of the registry that has the most of them.
// Widening these rules by one level is the most likely to give them a common parent, and so to save room.
func ofLargestRoots(families [][]*imageRule) [][]*imageRule {
	root := func(family []*imageRule) string {
		first, _, _ := strings.Cut(family[0].name, "/")
		return first
	}
	counts, most := map[string]int{}, 0
	for _, family := range families {
		counts[root(family)]++
		most = max(most, counts[root(family)])
	}
	return slices.DeleteFunc(families, func(family []*imageRule) bool { return counts[root(family)] < most })
}

// families groups the rules that have the same parent prefix, and returns the largest group first.
func (rules imageRules) families() (families [][]*imageRule) {
	index := map[repositories]int{}
	for _, rule := range rules.sorted() {
		parent, hasParent := rule.parent()
		if !hasParent {
			continue
		}
		if _, found := index[parent]; !found {
			index[parent], families = len(families), append(families, nil)
		}
		families[index[parent]] = append(families[index[parent]], rule)
	}
	slices.SortStableFunc(families, func(a, b []*imageRule) int { return len(b) - len(a) })
	return families
}

// merge replaces the rules of a family by one rule for their parent prefix, and returns the bytes that this saves.
func (rules imageRules) merge(family []*imageRule) (saved int) {
	for _, rule := range family {
		saved += rule.size()
		delete(rules, rule.repositories)
	}
	if parent, _ := family[0].parent(); rules[parent] == nil {
		rules[parent] = &imageRule{repositories: parent}
		saved -= rules[parent].size()
	}
	return saved
}

// rootsOf widens rules to their registries.
func rootsOf(group []*imageRule) []*imageRule {
	roots := imageRules{}
	for _, rule := range group {
		root := rule.repositories
		for parent, found := root.parent(); found; parent, found = root.parent() {
			root = parent
		}
		roots[root] = &imageRule{repositories: root}
	}
	return roots.sorted()
}
