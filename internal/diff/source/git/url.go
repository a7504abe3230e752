package git

import (
	neturl "net/url"
	"strings"
)

// Identity returns what all spellings of a repository's URL have in common: its host and path, in lower case.
func Identity(url string) string {
	rest := strings.ToLower(strings.TrimSpace(url))
	scheme, address, hasScheme := strings.Cut(rest, "://")
	if !hasScheme { // git@host:path
		scheme, address = "ssh", strings.Replace(rest, ":", "/", 1)
	}
	parsed, err := neturl.Parse(scheme + "://" + address)
	if err != nil {
		return url
	}
	host, path := parsed.Hostname(), strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git")
	// Hosts serve SSH under another name (GitHub, GitLab, Bitbucket), or another path (Azure DevOps, Bitbucket Server).
	for _, prefix := range []string{"www.", "ssh.", "altssh."} {
		host = strings.TrimPrefix(host, prefix)
	}
	path = strings.TrimPrefix(strings.TrimPrefix(strings.Replace(path, "/_git/", "/", 1), "v3/"), "scm/")
	return host + "/" + path
}
