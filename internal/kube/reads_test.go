package kube

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func TestCallersShareOnlyAReadThatStartedAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shared reads[objmeta.ID, *unstructured.Unstructured]
		var requests int64
		answer := make(chan struct{})
		read := func(ctx context.Context, _ objmeta.ID) (*unstructured.Unstructured, error) {
			requests++
			obj := &unstructured.Unstructured{}
			obj.SetGeneration(requests)
			<-answer
			return obj, ctx.Err()
		}
		var callers sync.WaitGroup
		for _, want := range []int64{1, 2, 2, 2} {
			callers.Go(func() {
				if obj, err := shared.get(t.Context(), objmeta.NamespaceID("shop"), read); err != nil || obj.GetGeneration() != want {
					t.Errorf("got %v, %v, want the answer to request %d", obj, err, want)
				}
			})
			synctest.Wait()
		}
		close(answer)
		callers.Wait()
		if len(shared.byID) > 0 {
			t.Error("the object is still kept")
		}
	})
}
