package offline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// imageUse is an image in an object.
type imageUse struct {
	guard.Image
	*object
}

func (v *view) imageUses() (uses []imageUse) {
	for _, claims := range v.state.claims {
		for _, image := range guard.ImagesOf(v.imageKinds.Of(claims[0].GroupKind()), claims[0].Content) {
			uses = append(uses, imageUse{image, claims[0]})
		}
	}
	return uses
}

// findMissingImages asks the registries about the images that the change brings in.
func (c *comparison) findMissingImages(ctx context.Context) {
	known := sets.New[string]()
	for _, use := range c.before.imageUses() {
		known.Insert(use.Reference)
	}
	var mu sync.Mutex
	parallel.Each(c.after.imageUses(), func(use imageUse) {
		if known.Has(use.Reference) {
			return
		}
		exists, err := c.images.Get(use.Reference, func() (bool, error) {
			if strings.Contains(use.Reference, "${") {
				return false, errors.New("it has a variable without a value")
			}
			image, err := reference.ParseNormalizedNamed(use.Reference)
			if err != nil {
				return false, nil //nolint:nilerr // No registry has a malformed name.
			}
			return c.Charts.HasImage(ctx, image)
		})
		mu.Lock()
		defer mu.Unlock()
		switch s := &c.section; {
		case err != nil:
			s.Notes, s.IsPartial = append(s.Notes, use.node.secrets().Text(fmt.Sprintf("whether the image %s exists is not known: %v", use.Reference, err))), true
		case !exists:
			s.Findings = append(s.Findings, changeset.Finding{
				Kind: changeset.Broken, Path: use.Path,
				Message: fmt.Sprintf("%s uses the image %s in %s, which its registry does not have. Check the tag, or push the image first", use.Key, use.Reference, use.Where),
			})
		}
	})
}
