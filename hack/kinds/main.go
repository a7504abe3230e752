// Command kinds writes what follows from the table in pkg/kinds into the manifests
// and the docs of the repository that it is given. In each file it replaces the
// lines between the two that have beginMarker and endMarker.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	beginMarker = "BEGIN generated from pkg/kinds"
	endMarker   = "END generated"
)

func main() {
	for file, lines := range map[string][]string{
		"manifests/base/rbac.yaml":       webhookRules(),
		"manifests/base/user-roles.yaml": viewerGroups(),
		"manifests/base/oncall.yaml":     onCallRules(),
		"manifests/base/policy.yaml":     pauseVariables(),
		"docs/reference/kinds.md":        docsTable(),
	} {
		if err := replaceSection(filepath.Join(os.Args[1], file), lines); err != nil {
			log.Fatal(err)
		}
	}
}

// replaceSection indents the new lines as far as the line of beginMarker.
func replaceSection(path string, section []string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	lines := strings.Split(string(content), "\n")
	begin := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, beginMarker) })
	end := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, endMarker) })
	if begin < 0 || end < begin {
		return fmt.Errorf("%s needs a line with %q, and then one with %q", path, beginMarker, endMarker)
	}
	indent := strings.TrimSuffix(lines[begin], strings.TrimLeft(lines[begin], " "))
	for i := range section {
		section[i] = indent + section[i]
	}
	return os.WriteFile(path, []byte(strings.Join(slices.Replace(lines, begin+1, end, section...), "\n")), 0o600)
}
