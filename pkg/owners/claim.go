package owners

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Claim is what an object itself says about one of its managers.
type Claim struct {
	Owner objmeta.Ref `json:"owner"`
	// APIVersion is set where the mark is a reference to another object.
	APIVersion string `json:"apiVersion,omitempty"`
	// UID is set where the mark has one. It then decides, not the name.
	UID types.UID `json:"uid,omitempty"`
	// Marks are the labels, annotations or fields that name the owner.
	Marks []string `json:"marks,omitempty"`
	// FieldManagers are those of the owner's tool that have written the object.
	FieldManagers []string `json:"fieldManagers,omitempty"`
	// IsCopied is true when the marks were written by a field manager of another
	// tool. They were probably copied, and count only if an inventory agrees.
	IsCopied bool `json:"foreign,omitempty"`
	// OptedOut is true when the object tells its owner to leave it alone.
	OptedOut bool `json:"optedOut,omitempty"`
}

// SameOwner reports whether both claims name one manager.
func (c Claim) SameOwner(other Claim) bool {
	if c.UID != "" && other.UID != "" {
		return c.UID == other.UID
	}
	return c.Owner == other.Owner
}

// LastWrite returns when the claim's field managers last changed an object, to the second.
func (c Claim) LastWrite(obj metav1.Object) (last time.Time) {
	for _, e := range objmeta.EntriesOf(obj) {
		if slices.Contains(c.FieldManagers, e.Manager) && e.Time.After(last) {
			last = e.Time
		}
	}
	return last
}

// Group returns the API group of a referenced owner.
func (c Claim) Group() string { return schema.FromAPIVersionAndKind(c.APIVersion, "").Group }

// Claims returns every claim on an object.
func (ts Tools) Claims(obj objmeta.Object) []Claim {
	v := newView(obj)
	var claims []Claim
	var wrapped []string
	for _, tool := range ts {
		if claim, found := tool.markedClaim(v); found {
			claims = append(claims, claim)
			if !claim.IsCopied {
				wrapped = append(wrapped, tool.wraps...)
			}
		}
	}
	claims = slices.DeleteFunc(claims, func(c Claim) bool { return slices.Contains(wrapped, c.Owner.Kind) })
	claims = append(claims, ts.referenceClaims(v, claims)...)

	marked := slices.ContainsFunc(claims, func(c Claim) bool { return !c.IsCopied })
	for _, tool := range ts {
		if claim, found := tool.unmarkedClaim(v, marked); found {
			claims = append(claims, claim)
		}
	}

	// An owner that cannot be looked up never shows that it has dropped the object, so a
	// completed transfer is what ends its claim.
	if named, found := TransferOf(obj); found && Claimed(claims, named) {
		for i, claim := range claims {
			if !claim.Verifiable() && !claim.Owner.Names(named) {
				claims[i].OptedOut = true
			}
		}
	}
	return claims
}

// Claimed reports whether a manager has put its own marks among the claims.
func Claimed(claims []Claim, manager objmeta.Ref) bool {
	return slices.ContainsFunc(claims, func(c Claim) bool { return !c.IsCopied && c.Owner.Names(manager) })
}

// TransferOf returns the owner that a transfer named for an object.
func TransferOf(obj metav1.Object) (objmeta.Ref, bool) {
	named, err := objmeta.ParseRef(obj.GetAnnotations()[v1alpha1.OwnerAnnotation])
	return named, err == nil
}

// OldOwnersOf returns the managers that an unfinished transfer takes an object from.
func OldOwnersOf(obj metav1.Object) []objmeta.Ref {
	var refs []objmeta.Ref
	for name := range strings.SplitSeq(obj.GetAnnotations()[v1alpha1.TransferredFromAnnotation], ",") {
		if ref, err := objmeta.ParseRef(name); err == nil {
			refs = append(refs, ref)
		}
	}
	return refs
}

func (t Tool) markedClaim(v view) (Claim, bool) {
	claim := Claim{Owner: objmeta.Ref{Kind: t.Kind, Namespace: v.get(t.Namespace), Name: v.get(t.Name)}, IsCopied: true}
	for _, key := range t.Marks() {
		if value := v.get(key); value != "" {
			claim.Marks = append(claim.Marks, key.String()+"="+value)
			if len(claim.Marks) == 1 {
				claim.IsCopied = !slices.ContainsFunc(objmeta.FieldManagersOf(v.entries, key.Path()...), t.WritesAs)
			}
		}
	}
	if len(claim.Marks) == 0 {
		return Claim{}, false
	}
	if t.refine != nil {
		isClaim := t.refine(v, &claim)
		if !isClaim {
			return Claim{}, false
		}
	}
	claim.FieldManagers = t.writers(v)
	return claim, claim.Owner.Name != "" || claim.UID != ""
}

func (t Tool) writers(v view) []string {
	var managers []string
	for _, e := range v.entries {
		if t.WritesAs(e.Manager) && !slices.Contains(managers, e.Manager) {
			managers = append(managers, e.Manager)
		}
	}
	return managers
}

// unmarkedClaim finds a tool that leaves only its field manager. Such tools
// also patch single fields of what others own, so one claims an object only
// if it created it, or if nobody else has marked or created it.
func (t Tool) unmarkedClaim(v view, marked bool) (Claim, bool) {
	if len(t.Marks()) > 0 {
		return Claim{}, false
	}
	writers := t.writers(v)
	if len(writers) == 0 {
		return Claim{}, false
	}
	var createdByTool, createdByAnother bool
	for _, e := range v.entries {
		if v.createdBy(e) {
			createdByTool = createdByTool || t.WritesAs(e.Manager)
			createdByAnother = createdByAnother || !t.WritesAs(e.Manager)
		}
	}
	claim := Claim{Owner: objmeta.Ref{Kind: t.Kind}, FieldManagers: writers}
	if createdByAnother {
		// Times have a resolution of one second, so two writers can both seem to have created it.
		return claim, createdByTool && v.setContent(t)
	}
	return claim, createdByTool || !marked
}

// createdBy reports whether an entry dates from the object's creation, or
// has the label that only the creation of a Namespace sets.
func (v view) createdBy(e objmeta.Entry) bool {
	if e.Subresource != "" {
		return false
	}
	datesFromCreation := !e.Time.IsZero() && e.Time.Sub(v.GetCreationTimestamp().Time) < time.Second
	return datesFromCreation || hasNameLabel(e)
}

// setContent reports whether a tool has written more than metadata, as the creator of an object does.
func (v view) setContent(t Tool) bool {
	return slices.ContainsFunc(v.entries, func(e objmeta.Entry) bool {
		hasContent := hasNameLabel(e) || e.Has("f:spec") || e.Has("f:data")
		return t.WritesAs(e.Manager) && hasContent
	})
}

func hasNameLabel(e objmeta.Entry) bool {
	return e.Has(objmeta.Key{Label: "kubernetes.io/metadata.name"}.Path()...)
}
