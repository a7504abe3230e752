// Package helmrelease reads the Secret in which Helm 3 and 4 store a release.
// It does without Helm's SDK, which the webhook does not link.
package helmrelease

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// SecretType is the type of a release Secret.
const SecretType = "helm.sh/release.v1" //nolint:gosec // a type name, not a credential

// MaxBytes is the most that a release may expand to.
const MaxBytes = 32 << 20

// Release is the part of a stored release that says what it applies.
type Release struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Info      struct {
		Status string `json:"status"`
	} `json:"info"`
	Manifest string `json:"manifest"`
	Hooks    []struct {
		Manifest string   `json:"manifest"`
		Events   []string `json:"events"`
	} `json:"hooks"`
}

// Decode reads a Secret's data.release as it stands in the Secret's JSON:
// base64 of base64 of JSON that is usually gzipped.
func Decode(data string) (*Release, error) {
	stored := bufio.NewReader(base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, strings.NewReader(data))))
	var content io.Reader = stored
	if magic, _ := stored.Peek(3); bytes.Equal(magic, []byte{0x1f, 0x8b, 0x08}) {
		var err error
		if content, err = gzip.NewReader(stored); err != nil {
			return nil, fmt.Errorf("the release is corrupt: %w", err)
		}
	}
	document, err := io.ReadAll(io.LimitReader(content, MaxBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the release is corrupt: %w", err)
	case len(document) > MaxBytes:
		return nil, fmt.Errorf("the release expands past the limit of %d MiB", MaxBytes>>20)
	}
	var release Release
	if json.Unmarshal(document, &release) != nil || release.Name == "" {
		return nil, errors.New("the release is corrupt: it is not Helm's JSON") // the parser's error would quote it
	}
	return &release, nil
}

// Pending returns what Helm is about to do: install, upgrade or rollback.
func (r *Release) Pending() (action string, pending bool) {
	return strings.CutPrefix(r.Info.Status, "pending-")
}

// HookManifest returns the hooks that an action starts.
func (r *Release) HookManifest(action string) string {
	var documents []string
	for _, hook := range r.Hooks {
		if slices.Contains(hook.Events, "pre-"+action) || slices.Contains(hook.Events, "post-"+action) {
			documents = append(documents, hook.Manifest)
		}
	}
	return strings.Join(documents, "\n---\n")
}
