package match

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
)

const (
	// maxFilterBytes keeps the expression under CEL's limit of 100,000.
	maxFilterBytes = 64 << 10
	// minDigestBytes is the part of that which digests get, however many repositories there are.
	minDigestBytes = 16 << 10
	// maxPatternBytes keeps one match far inside CEL's cost limit, whose breach would refuse the write.
	maxPatternBytes = 4 << 10
	// punctuation is what a key and its value take in an expression besides themselves.
	punctuation = 10
)

// PoisonFilter tells the images that a PoisonImage could match. It errs only towards yes.
// It looks patterns up by a part of the image, so that the API server's work does not grow with the list.
type PoisonFilter struct {
	// names are keyed by the last part of a repository, and prefixes by that of a prefix.
	names, prefixes map[string]pattern
	// digests has the first digestLength characters of each, from the @.
	digests      map[string]bool
	digestLength int
	step         step
}

type pattern struct {
	source   string
	compiled func() *regexp.Regexp
}

// NewPoisonFilter returns the finest filter for some entries that fits into a match condition.
func NewPoisonFilter(entries []*guard.Poison) *PoisonFilter {
	f, rules := &PoisonFilter{names: map[string]pattern{}, prefixes: map[string]pattern{}}, rulesOf(entries)
	f.step = rules.shrink(maxFilterBytes - f.addDigests(entries, max(minDigestBytes, maxFilterBytes-rules.size())))
	if f.step == byNothing {
		return f
	}
	byKey := map[ruleKey][]*imageRule{}
	for _, rule := range rules.sorted() {
		byKey[rule.key()] = append(byKey[rule.key()], rule)
	}
	for key, group := range byKey {
		source := anyOfRules(group)
		if len(source) > maxPatternBytes {
			for _, rule := range group {
				rule.tags = nil
			}
			source, f.step = anyOfRules(group), max(f.step, byRepository)
		}
		if len(source) > maxPatternBytes {
			source, f.step = anyOfRules(rootsOf(group)), max(f.step, byPrefix)
		}
		if len(source) > maxPatternBytes {
			source = "" // Every image with that part passes.
		}
		into := f.names
		if key.isPrefix {
			into = f.prefixes
		}
		into[key.part] = pattern{source, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })}
	}
	return f
}

func anyOfRules(rules []*imageRule) string {
	patterns := make([]string, len(rules))
	for i, rule := range rules {
		patterns[i] = rule.pattern()
	}
	return "^(" + strings.Join(patterns, "|") + ")(@|$)"
}

// The lengths to which digests are cut. A digest is banned in any registry, so it cannot grow into a repository.
const (
	wholeDigest = len("@sha256:") + 64
	shortDigest = len("@sha256:") + 5
	anyDigest   = len("@")
)

// addDigests adds the banned digests, shortened until they fit into room bytes, and returns the bytes that they take.
func (f *PoisonFilter) addDigests(entries []*guard.Poison, room int) (size int) {
	for _, f.digestLength = range []int{wholeDigest, shortDigest, anyDigest} {
		f.digests = map[string]bool{}
		for _, entry := range entries {
			for _, digest := range entry.Digests {
				f.digests[("@" + digest)[:f.digestLength]] = true
			}
		}
		if size = len(f.digests) * (f.digestLength + punctuation); size <= room {
			break
		}
	}
	return size
}

// CoarsenessSeparator comes before [PoisonFilter.Coarseness] in the message of an entry's Enforced condition.
const CoarsenessSeparator = "; "

// Coarseness says what the filter passes beyond the entries, or is empty if that is next to nothing.
func (f *PoisonFilter) Coarseness() string {
	var passed []string
	switch f.step {
	case byRepository:
		passed = append(passed, "every tag of some repositories")
	case byPrefix:
		passed = append(passed, "whole prefixes or registries")
	case byNothing:
		passed = append(passed, "every image")
	}
	if f.digestLength == anyDigest && f.step != byNothing {
		passed = append(passed, "every image with a digest")
	}
	if len(passed) == 0 {
		return ""
	}
	return "the poison list is so long that the filter has grown coarser: it passes " + strings.Join(passed, ", and ") +
		" to the webhook. Verdicts stay right, but an outage of the webhook would block those"
}

// Matches is what Expression computes for one new image.
func (f *PoisonFilter) Matches(image string) bool {
	if f.step == byNothing {
		return true
	}
	image = strings.TrimSpace(image)
	if at := strings.Index(image, "@"); at >= 0 && f.digests[image[at:min(len(image), at+f.digestLength)]] {
		return true
	}
	passes := func(p pattern) bool { return p.compiled != nil && p.compiled().MatchString(image) }
	name := image[strings.LastIndex(image, "/")+1:]
	if end := strings.IndexAny(name, ":@"); end >= 0 {
		name = name[:end]
	}
	parts := strings.FieldsFunc(strings.ToLower(image), func(r rune) bool { return r == '/' || r == ':' })
	return passes(f.names[name]) || slices.ContainsFunc(append(parts, ""), func(part string) bool { return passes(f.prefixes[strings.TrimRight(part, ".")]) })
}

// Expression returns a match condition that is true of an object with a new image that the filter matches.
func (f *PoisonFilter) Expression(extra kinds.Extra) string {
	const matches = ".optMap(pattern, image.matches(pattern)).orValue(false)"
	source := func(p pattern) string { return quote(p.source) }
	var tests []string
	if len(f.names) > 0 {
		tests = append(tests, literal(f.names, source)+"[?image.find('[^/]*$').find('^[^:@]*')]"+matches)
	}
	if len(f.prefixes) > 0 {
		tests = append(tests, "(image.lowerAscii().findAll('[^/:]*[^/:.]') + ['']).exists(part, "+literal(f.prefixes, source)+"[?part]"+matches+")")
	}
	if len(f.digests) > 0 {
		tests = append(tests, fmt.Sprintf("image.find('@.{0,%d}') in %s", f.digestLength-1, literal(f.digests, func(bool) string { return "true" })))
	}
	if f.step == byNothing {
		tests = []string{"true"}
	}
	if len(tests) == 0 {
		return "false"
	}
	return fmt.Sprintf("[[object, oldObject].map(o, o == null ? [] : %s)].exists(images, images[0].exists(image, !(image in images[1]) && %s))",
		imagesOf("o", extra), anyOf(tests...))
}

func literal[V any](entries map[string]V, value func(V) string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		pairs = append(pairs, quote(key)+": "+value(entries[key]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
