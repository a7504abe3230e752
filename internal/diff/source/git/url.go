package git

import (
	"regexp"
	"strings"
)

// Identity returns what all spellings of a repository's URL have in common: its host and path, in lower case.
func Identity(url string) string {
	parts := regexp.MustCompile(`^(?:([a-z+]+)://)?(?:[^/]*@)?([^/:]*)(?::(\d+)(?:/|$))?[:/]*(.*)$`).FindStringSubmatch(strings.ToLower(strings.TrimSpace(url)))
	if parts == nil {
		return url
	}
	scheme, host, port, path := parts[1], parts[2], parts[3], strings.TrimSuffix(strings.TrimRight(parts[4], "/"), ".git")
	if scheme == "" && port != "" {
		path = port + "/" + path // git@host:123/fleet has no port
	}
	// Hosts serve SSH under another name (GitHub, GitLab, Bitbucket), or another path (Azure DevOps, Bitbucket Server).
	host = regexp.MustCompile(`^(www|ssh|altssh)\.`).ReplaceAllString(host, "")
	path = regexp.MustCompile(`^(v3|scm)/`).ReplaceAllString(strings.Replace(path, "/_git/", "/", 1), "")
	return host + "/" + path
}
