package pin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/preview"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// previewTimeout is the longest that rendering may delay a pin or an approval.
const previewTimeout = time.Minute

// Preview is what some managers would apply of one revision.
type Preview struct {
	Target objmeta.ID
	// From is the revision that the managers are at, if any.
	From, Revision string
	Sections       []changeset.Section
	// Err says why there is no preview at all.
	Err error
}

// Show previews the artifact that a source has fetched.
func (p *Preview) Show(ctx context.Context, c *verb.Cluster, source *unstructured.Unstructured, managers []objmeta.ID, options preview.Options) {
	if len(managers) == 0 {
		return
	}
	cluster, err := live.Connect(c.REST, c.Mapper, nil)
	if p.Err = err; err != nil {
		return
	}
	options.Revision.Artifact = flux.StatusOf(source).Artifact
	defer c.Slow.Begin("the preview of %s", p.Revision)()
	ctx, cancel := context.WithTimeoutCause(c.Client.Snapshot(ctx, managers...), previewTimeout, fmt.Errorf("it took more than %s", previewTimeout))
	defer cancel()
	p.Sections, p.Err = verb.Interruptibly(ctx, func() ([]changeset.Section, error) {
		return preview.Run(ctx, cluster, desired.Selection{Targets: managers}, options)
	})
}

// ShowAt is Show for any revision of a source. Unless the source has that revision, it makes a copy for the time of the preview.
// The error says that the revision cannot be fetched. A user who may not make a copy only gets no preview.
func (p *Preview) ShowAt(ctx context.Context, c *verb.Cluster, source *unstructured.Unstructured, managers []objmeta.ID, options preview.Options, timeout time.Duration) error {
	if flux.IsSameRevision(flux.StatusOf(source).Artifact.Revision, p.Revision) {
		p.Show(ctx, c, source, managers, options)
		return nil
	}
	if !c.Writes() {
		p.Err = errors.New("to fetch that revision takes a copy of the source, and a dry run makes none")
		return nil
	}
	id, err := makeCopy(ctx, c, source, source.GetName()+"-preview-"+utilrand.String(5), p.Revision, p.Target)
	if kube.LacksRight(err) {
		p.Err = err
		return nil
	} else if err != nil {
		return err
	}
	fetched, err := AwaitRevision(ctx, c, id, p.Revision, timeout)
	if err == nil {
		p.Show(ctx, c, fetched, managers, options)
	}
	return errors.Join(err, deleteCopy(ctx, c, id))
}

// IsComplete reports whether all that Flux will do was seen.
func (p *Preview) IsComplete() bool {
	return p.Err == nil && !slices.ContainsFunc(p.Sections, func(s changeset.Section) bool { return s.IsPartial || len(s.Errors) > 0 })
}

// HasChanges reports whether Flux was seen to change anything.
func (p *Preview) HasChanges() bool {
	return slices.ContainsFunc(p.Sections, func(s changeset.Section) bool { return len(s.Changed()) > 0 })
}

// CheckBans refuses a revision that would bring in a banned image.
func (p *Preview) CheckBans() error {
	for _, section := range p.Sections {
		for _, finding := range section.Findings {
			if finding.Code == guard.CodeImageBanned {
				return fmt.Errorf("revision %s has a banned image, so choose another one: %s", p.Revision, text.Fold(finding.Message))
			}
		}
	}
	return nil
}

// AbandonedImages returns the images that workloads run now, and that the revision takes away from them.
func (p *Preview) AbandonedImages() []string {
	before, after := sets.New[string](), sets.New[string]()
	collect := func(manifest string, into sets.Set[string]) {
		objects, _ := render.Decode("the preview", []byte(manifest)) // It was encoded from an object.
		for _, obj := range objects {
			for _, image := range guard.ImagesOf(kinds.Of(obj.GroupVersionKind().GroupKind()), obj) {
				into.Insert(image.Reference)
			}
		}
	}
	for _, section := range p.Sections {
		for _, file := range section.Changed() {
			if file.After != "" {
				collect(file.Before, before)
				collect(file.After, after)
			}
		}
	}
	return sets.List(before.Difference(after))
}

// actionOn returns what the revision does to an object. It is empty for an object that stays as it is.
func (p *Preview) actionOn(id objmeta.ID) changeset.Action {
	for _, section := range p.Sections {
		if file, changes := section.Find(id); changes {
			return file.Action()
		}
	}
	return ""
}
