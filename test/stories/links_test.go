package stories

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/test/must"
)

var (
	fences     = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	links      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headings   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlugs = regexp.MustCompile(`[^\w -]`)
)

// TestLinksResolve follows every relative link of the Markdown files, and wants a link to every page.
func TestLinksResolve(t *testing.T) {
	root := os.DirFS("../..")
	prose := func(file string) string {
		return fences.ReplaceAllString(string(must.Value(fs.ReadFile(root, file))), "")
	}
	hasAnchor := func(file, anchor string) bool {
		for _, heading := range headings.FindAllStringSubmatch(prose(file), -1) {
			if strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor {
				return true
			}
		}
		return false
	}
	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages = append(pages, must.Value(fs.Glob(root, pattern))...)
	}

	linked := map[string]bool{}
	for _, from := range pages {
		for _, link := range links.FindAllStringSubmatch(prose(from), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			target, anchor, _ := strings.Cut(link[1], "#")
			target = path.Join(path.Dir(from), cmp.Or(target, path.Base(from)))
			if _, err := fs.Stat(root, target); err != nil || anchor != "" && !hasAnchor(target, anchor) {
				t.Errorf("%s links to %s, which does not exist", from, link[1])
			}
			linked[target] = linked[target] || target != from
		}
	}
	for _, file := range pages {
		if strings.HasPrefix(file, "docs/") && !linked[file] {
			t.Errorf("no page links to %s", file)
		}
	}
}
