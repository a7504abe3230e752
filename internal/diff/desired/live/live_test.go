package live

import (
	"errors"
	"io"
	"net/url"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	webhookerrors "k8s.io/apiserver/pkg/admission/plugin/webhook/errors"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func TestMemoRetriesOnlyTransientErrors(t *testing.T) {
	for err, wantReads := range map[error]int{
		nil: 1,
		apierrors.NewNotFound(schema.GroupResource{}, "web"): 1,
		apierrors.NewTooManyRequests("later", 1):             2,
		apierrors.NewServiceUnavailable("starting"):          2,
		&url.Error{Err: io.EOF}:                              2,
	} {
		var m reads[string, int]
		var reads int
		read := func() (int, error) { reads++; return 0, err }
		_, _ = m.get("web", read)
		if _, got := m.get("web", read); !errors.Is(got, err) || reads != wantReads {
			t.Errorf("%v: got %v after %d reads, want %d", err, got, reads, wantReads)
		}
	}
}

func TestForgetDropsAnObjectAndItsLists(t *testing.T) {
	web := objmeta.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	for list, want := range map[objmeta.ID]bool{
		{Group: "apps", Kind: "Deployment", Namespace: "shop"}:  true,
		{Group: "apps", Kind: "Deployment"}:                     true,
		{Group: "apps", Kind: "Deployment", Namespace: "other"}: false,
		{Kind: "Service", Namespace: "shop"}:                    false,
	} {
		var c Cluster
		_, _ = c.lists.get(list, func() ([]*unstructured.Unstructured, error) { return nil, nil })
		if got := c.Forget(web); got != want {
			t.Errorf("the list %+v is stale: %t", list, got)
		}
	}
}

func TestRefusalOf(t *testing.T) {
	status := guard.Verdict{Code: guard.CodeLocked, Denial: "it is locked"}.Status()
	for webhook, want := range map[string]Refusal{
		"lock.fluxguard.io":  {"it is locked", guard.CodeLocked},
		"policy.example.com": {Message: "[Locked] it is locked"},
	} {
		err := webhookerrors.ToStatusErr(webhook, status.DeepCopy())
		if got := RefusalOf(err); got != want || kube.LacksRight(err) {
			t.Errorf("%s: got %+v", webhook, got)
		}
	}
}
