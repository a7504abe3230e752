package main

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/plugins"
)

// krewManifest has the fields that plugins/krew.yaml uses; any other is an error, not dropped.
type krewManifest struct {
	metav1.TypeMeta `json:",inline"`

	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Version          string         `json:"version"`
		Homepage         string         `json:"homepage"`
		ShortDescription string         `json:"shortDescription"`
		Description      string         `json:"description"`
		Caveats          string         `json:"caveats"`
		Platforms        []krewPlatform `json:"platforms"`
	} `json:"spec"`
}

type krewPlatform struct {
	Selector metav1.LabelSelector `json:"selector"`
	URI      string               `json:"uri"`
	SHA256   string               `json:"sha256"`
	Bin      string               `json:"bin"`
}

// writeDist writes the files of a GitHub release. It writes none unless it can make them all.
func (r release) writeDist(dir string) error {
	assets, err := r.pluginAssets()
	if err != nil {
		return err
	}
	objects, err := manifests.Build(manifests.Options{
		Components: []string{manifests.CertManager},
		Image:      manifests.Image(manifests.Repository, r.version),
	})
	if err != nil {
		return err
	}
	if assets["install.yaml"], err = manifests.YAML(objects); err != nil {
		return err
	}
	assets["checksums.txt"] = checksums(assets)

	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, content := range assets {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// pluginAssets returns, by file name, an archive for each platform and the krew manifest that lists them.
func (r release) pluginAssets() (map[string][]byte, error) {
	var krew krewManifest
	if err := yaml.UnmarshalStrict([]byte(plugins.Krew), &krew); err != nil {
		return nil, fmt.Errorf("plugins/krew.yaml: %w", err)
	}
	assets := map[string][]byte{}
	var built []krewPlatform
	for _, p := range r.platforms {
		i := slices.IndexFunc(krew.Spec.Platforms, func(k krewPlatform) bool {
			return p == platform{k.Selector.MatchLabels["os"], k.Selector.MatchLabels["arch"]}
		})
		if i < 0 {
			return nil, fmt.Errorf("plugins/krew.yaml has no platform %s/%s", p.os, p.arch)
		}
		archive, err := r.archive(p)
		if err != nil {
			return nil, err
		}
		entry := krew.Spec.Platforms[i]
		entry.URI = strings.ReplaceAll(entry.URI, krew.Spec.Version, r.version)
		entry.SHA256 = fmt.Sprintf("%x", sha256.Sum256(archive))
		assets[path.Base(entry.URI)] = archive
		built = append(built, entry)
	}
	krew.Spec.Version, krew.Spec.Platforms = r.version, built

	var err error
	assets[krew.Metadata.Name+".yaml"], err = yaml.Marshal(krew)
	return assets, err
}

// checksums is in the format of `sha256sum --check`.
func checksums(assets map[string][]byte) []byte {
	var out []byte
	for _, name := range slices.Sorted(maps.Keys(assets)) {
		out = fmt.Appendf(out, "%x  %s\n", sha256.Sum256(assets[name]), name)
	}
	return out
}
