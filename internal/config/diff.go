package config

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// RepositoryFile is the configuration file at the top of a Flux repository.
const RepositoryFile = ".fluxguard.yaml"

// Diff is the section for the pull-request check. Its paths start at the top of the repository.
// schemas/fluxguard.json describes each field.
type Diff struct {
	Root        string            `json:"root"`
	Ignore      []string          `json:"ignore"`
	Sources     map[string]string `json:"sources"`
	Supply      []string          `json:"supply"`
	KubeVersion string            `json:"kubeVersion"`
	APIVersions []string          `json:"apiVersions"`
	SkipKinds   []string          `json:"skipKinds"`
}

func (d Diff) check() error {
	// Without quotes, YAML reads 1.30 as 1.3.
	if parsed, err := version.ParseGeneric(d.KubeVersion); d.KubeVersion != "" && (err != nil || parsed.LessThan(version.MajorMinor(1, 10))) {
		return fmt.Errorf(`diff.kubeVersion %s is not a version in quotes, such as "1.30"`, d.KubeVersion)
	}
	return nil
}
