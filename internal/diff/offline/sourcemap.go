package offline

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/source/git"
	"github.com/fluxguard/fluxguard/internal/diff/source/mirror"
)

// sourceMap says where the check finds what some sources serve. A later entry wins.
type sourceMap []mapping

// mapping has one of url and dir.
type mapping struct {
	// source is a URL, or Kind/namespace/name, or the end of that.
	source string
	url    string
	// dir is relative if it is in the repository, so that each side has its own.
	dir string
}

func isURL(place string) bool {
	return strings.Contains(place, "://") || strings.HasPrefix(place, "git@")
}

// add takes places whose paths start at a directory, and the top of the repository.
func (m *sourceMap) add(places map[string]string, start, top string) error {
	for _, source := range slices.Sorted(maps.Keys(places)) {
		place := places[source]
		if isURL(place) {
			*m = append(*m, mapping{source: source, url: place})
			continue
		}
		dir := resolve(start, place)
		if !render.IsDir(dir) {
			return fmt.Errorf("the source %s is mapped to %s, which is neither a URL nor a directory", source, place)
		}
		// Another repository may be checked out inside this one.
		if checkout, _ := render.LocalCheckout(dir); fileset.Within(top, dir) && (checkout.Root == top || !fileset.Within(top, checkout.Root)) {
			dir, _ = filepath.Rel(top, dir) // Both are absolute.
		}
		*m = append(*m, mapping{source: source, dir: dir})
	}
	return nil
}

// of returns the zero mapping for a source that has none. url may be empty.
func (m sourceMap) of(source key, url string) mapping {
	for _, entry := range slices.Backward(m) {
		isNamed := strings.HasSuffix("/"+source.String(), "/"+entry.source) || entry.source == source.Kind+"/"+source.Name
		if isNamed || url != "" && isURL(entry.source) && git.Identity(entry.source) == git.Identity(url) {
			return entry
		}
	}
	return mapping{}
}

// mirrors returns the entries from a URL to a URL. They also apply to the dependencies of charts, to remote bases and to images.
func (m sourceMap) mirrors() mirror.Map {
	mirrors := mirror.Map{}
	for _, entry := range m {
		if isURL(entry.source) && entry.url != "" {
			mirrors[entry.source] = entry.url
		}
	}
	return mirrors
}

// in returns the directory on one side.
func (m mapping) in(own *side) string {
	if filepath.IsAbs(m.dir) {
		return m.dir
	}
	return filepath.Join(own.Top, m.dir)
}

// toMap returns the line of configuration that maps a source to a place.
func toMap[Source key | string](source Source, place string) string {
	return fmt.Sprintf("in %s, diff: {sources: {%v: %s}}", config.RepositoryFile, source, place)
}

// originOf returns the scheme and host of a URL. What is no URL comes back whole.
func originOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return address
	}
	return parsed.Scheme + "://" + parsed.Host
}
