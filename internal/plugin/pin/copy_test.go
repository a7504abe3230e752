package pin_test

import (
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/internal/plugin/pin"
	"github.com/fluxguard/fluxguard/pkg/flux"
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

func TestTheCopyOfAPinServesItsPreviewUntilAManagerReadsIt(t *testing.T) {
	root := &flux.Manager{
		ID:     objmeta.ID{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization", Namespace: "shop", Name: "apps"},
		Source: objmeta.Ref{Kind: "GitRepository", Namespace: "shop", Name: "repo"},
	}
	sources := flux.PinOf(root.ID, root.Source)
	copied := pin.Copy{Object: flux.SourceID(sources.Copy), For: root.ID, Created: time.Now()}
	if !copied.MayServeAPreview([]*flux.Manager{root}) {
		t.Error("it would be removed while someone reads the preview")
	}
	if root.Source = sources.Copy; copied.MayServeAPreview([]*flux.Manager{root}) {
		t.Error("a pin without its lock would stay for an hour")
	}
}
