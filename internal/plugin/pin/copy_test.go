package pin_test

import (
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/internal/plugin/pin"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
)

func TestTheCopyOfAPreviewIsNotStaleWhileThePreviewMayRun(t *testing.T) {
	for age, want := range map[time.Duration]bool{time.Minute: false, 2 * time.Hour: true} {
		copied := pin.Copy{
			Object:  objmeta.ID{Group: "source.toolkit.fluxcd.io", Kind: "GitRepository", Namespace: "shop", Name: "repo-preview-f4l8x"},
			For:     objmeta.ID{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization", Namespace: "shop", Name: "apps"},
			Created: time.Now().Add(-age),
		}
		if got := must.Value(copied.IsStale(t.Context(), nil)); got != want {
			t.Errorf("at the age of %s, stale is %t", age, got)
		}
	}
}
