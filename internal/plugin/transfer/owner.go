package transfer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// NewOwner reads the name of a manager. Unless force is set, it checks that the
// manager exists: a misspelt owner would keep every real one out.
func NewOwner(ctx context.Context, c *verb.Cluster, name string, force bool) (objmeta.Ref, error) {
	to, err := parseOwner(name, c.Tools)
	if err != nil || force {
		return to, err
	}
	if _, known := c.Tools.Find(to.Kind); !known {
		return to, fmt.Errorf("%q is no kind of manager that fluxguard knows: check the spelling, or pass --force", to.Kind)
	}
	if !(owners.Claim{Owner: to}).Verifiable() {
		return to, nil
	}
	id, _ := flux.ManagerID(to)
	switch manager, err := c.Client.Get(ctx, id); {
	case apierrors.IsForbidden(err):
		return to, fmt.Errorf("you may not read %s to check that it exists: pass --force", to)
	case err == nil && manager == nil:
		return to, errors.New(to.String() + " does not exist: if it is about to, pass --force")
	default:
		return to, err
	}
}

// parseOwner reads KIND/NAMESPACE/NAME, with the kind spelled as kubectl takes it.
func parseOwner(s string, tools owners.Tools) (objmeta.Ref, error) {
	ref, err := objmeta.ParseRef(s)
	if err != nil {
		return ref, fmt.Errorf("owner %w", err)
	}
	short := map[string]string{
		"ks": flux.Kustomization, "hr": flux.HelmRelease, "rset": flux.ResourceSet,
		"ag": flux.ArtifactGenerator, "app": flux.Application,
	}
	spelled, _, _ := strings.Cut(strings.ToLower(ref.Kind), ".")
	for _, tool := range tools {
		if kind := strings.ToLower(tool.Kind); spelled == kind || spelled == kind+"s" || short[spelled] == tool.Kind {
			ref.Kind = tool.Kind
			needsNamespace := tool.Namespace != (objmeta.Key{}) || tool.Kind == flux.ArtifactGenerator
			if needsNamespace && ref.Namespace == "" {
				return ref, fmt.Errorf("owner %q is not KIND/NAMESPACE/NAME, as in ks/flux-system/apps", s)
			}
		}
	}
	return ref, nil
}
