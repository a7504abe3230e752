package desired

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	ssautil "github.com/fluxcd/pkg/ssa/utils"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// LoadKustomization builds what a Kustomization wants.
func (l *Loader) LoadKustomization(ctx context.Context, m *Manager) error {
	spec, err := render.Spec[render.KustomizationSpec](m.Resource)
	if err != nil {
		return err
	}
	variables, err := render.LoadVariables(ctx, m.Resource, l.lookup)
	if err != nil {
		return err
	}
	m.Secrets.Merge(variables.Secrets)
	learn := l.inheritSecrets
	if l.HasAssumedInputs(m) {
		learn = l.LearnSecrets // its objects still have the values that the cluster's Secrets have now
	}
	if err := learn(ctx, m); err != nil {
		return err
	}
	variables.Secrets.Merge(m.Secrets)
	m.MayHaveNewInputs = m.MayHaveNewInputs || len(render.References(m.Resource)) > 0

	checkout, local := l.workingCopy.checkout(m, spec.Path)
	var source fluxmeta.Artifact
	m.FromPath = local
	if local {
		m.Revision, source.Digest = l.options.Path, strconv.Itoa(l.options.PathVersion)
	} else {
		if source, err = l.artifactOf(ctx, m.Source); err != nil {
			return err
		}
		m.Revision, m.InputsWritten = source.Revision, l.inputsWritten(ctx, m)
		m.setPending(pendingOf(m, source.Revision), l.pendingSince(ctx, m))
	}
	inputs := fingerprint(specOf(m.Resource), source.Digest, variables.Values)
	if state := l.earlierState(m, inputs); state != nil {
		m.setState(state)
		return nil
	}
	if local {
		tree, err := l.packedCopy(ctx, m, checkout)
		if err != nil {
			return err
		}
		checkout.Hidden = tree.Build(checkout.Dir, spec.Components...).Hidden
	} else if checkout, err = l.checkout(ctx, source, spec.Path); err != nil {
		return fmt.Errorf("%s: %w", m.Source, err)
	}
	output, err := l.renderer.Kustomization(ctx, m.Resource, checkout, variables)
	if err != nil {
		return err
	}
	prunesEverything := len(output.Objects) == 0 && m.Inventory.Len() > 0
	if local && prunesEverything && !l.options.AllowEmptyPath {
		return fmt.Errorf("%s holds no manifests", checkout.Dir)
	}
	ssautil.SetCommonMetadata(output.Objects, render.OwnerLabels(m.ID), nil)
	if err := adoptHashedNames(output.Objects, m.Inventory); err != nil {
		return err
	}
	if slices.ContainsFunc(output.Objects, render.Encrypted) && m.Pending != "" {
		inputs = "" // The inventory, and with it a hashed name, is about to change.
	}
	return l.setRendered(m, output, metav1.NamespaceDefault, inputs)
}

// pendingOf says what a Kustomization has yet to apply, given the revision that its source has.
func pendingOf(m *Manager, revision string) string {
	applied, observed := m.AppliedRevision, flux.StatusOf(m.Resource).ObservedGeneration
	isObserved := observed > 0
	if m.Paused {
		observed++ // Suspending is itself a change, and may not have been observed.
	}
	switch {
	case applied == "":
		return "nothing has been applied yet"
	case applied != revision:
		return fmt.Sprintf("%s is not applied yet; the cluster is at %s", revision, applied)
	case isObserved && observed < m.Resource.GetGeneration():
		return "a change to its spec is not applied yet"
	}
	return ""
}

// pendingSince returns since when a Kustomization has had what it has yet to apply.
func (l *Loader) pendingSince(ctx context.Context, m *Manager) time.Time {
	source, _ := l.source(ctx, m.Source) // artifactOf has read it.
	switch fetched := flux.StatusOf(source).Artifact; m.AppliedRevision {
	case "":
		return m.Created
	case fetched.Revision:
		return lastWritten(m.Resource, "spec")
	default:
		return fetched.LastUpdateTime.Time
	}
}

// artifactOf returns what a source has fetched. It is an error if the source has fetched nothing yet.
func (l *Loader) artifactOf(ctx context.Context, ref objmeta.Ref) (fluxmeta.Artifact, error) {
	source, err := l.source(ctx, ref)
	fetched := flux.StatusOf(source).Artifact
	switch {
	case err != nil:
		return fetched, fmt.Errorf("%s: %w", ref, err)
	case fetched.URL == "":
		return fetched, fmt.Errorf("%s: it has no artifact yet", ref)
	}
	return fetched, nil
}

// checkout returns a path in an artifact.
func (l *Loader) checkout(ctx context.Context, source fluxmeta.Artifact, path string) (render.Checkout, error) {
	root, err := l.artifacts.Dir(ctx, source)
	if err != nil {
		return render.Checkout{}, err
	}
	dir, err := securejoin.SecureJoin(root, path)
	if err == nil && !render.IsDir(dir) {
		err = fmt.Errorf("path %s is not in revision %s", path, source.Revision)
	}
	return render.Checkout{Root: root, Dir: dir}, err
}

// adoptHashedNames renames Secrets generated from encrypted files, and the
// references to them, to what the inventory has. Flux hashes the plaintext into
// their names, and we have only the ciphertext.
func adoptHashedNames(objects []*unstructured.Unstructured, inventory flux.Inventory) error {
	hash := regexp.MustCompile(`-[a-z0-9]{10}$`)
	var renames []string
	for _, object := range objects {
		id := objmeta.IDOf(object)
		isFromCiphertext := redact.IsSecret(object) && hash.MatchString(id.Name) && render.Encrypted(object)
		if !isFromCiphertext || inventory.Lists(id) {
			continue
		}
		for listed := range inventory.All() {
			hasSameBase := hash.ReplaceAllString(listed.Name, "-") == hash.ReplaceAllString(id.Name, "-")
			if listed.Kind == id.Kind && listed.Namespace == id.Namespace && hasSameBase {
				renames = append(renames, `"`+id.Name+`"`, `"`+listed.Name+`"`)
			}
		}
	}
	if len(renames) == 0 {
		return nil
	}
	rename := strings.NewReplacer(renames...)
	for _, object := range objects {
		encoded, err := object.MarshalJSON()
		if err == nil {
			err = object.UnmarshalJSON([]byte(rename.Replace(string(encoded))))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
