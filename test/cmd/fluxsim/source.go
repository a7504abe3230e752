package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/tar"
	"github.com/opencontainers/go-digest"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/test/fluxsim"
)

// commit is what the file store has under the hash of a revision.
type commit struct {
	Artifact  meta.Artifact
	Manifests string
}

// push makes a directory the artifact of the GitRepository fleet, as source-controller would. It returns a Kustomization's build of it.
func (s *simulator) push(ctx context.Context, dir, kustomization string) (string, error) {
	manifests, err := command(ctx, "", "flux", "build", "kustomization", kustomization, "--path", dir)
	if err != nil {
		return "", err
	}
	var archive bytes.Buffer
	if _, err := tar.Tar(dir, &archive); err != nil {
		return "", err
	}
	sum := digest.FromBytes(archive.Bytes())
	artifact := meta.Artifact{
		URL: s.store + "/" + sum.Encoded(), Digest: sum.String(), Revision: fluxsim.Revision(manifests), Path: "fleet.tar.gz", LastUpdateTime: metav1.Now(),
	}
	record, err := json.Marshal(commit{artifact, manifests})
	if err != nil {
		return "", err
	}
	for url, content := range map[string][]byte{artifact.URL: archive.Bytes(), s.store + "/" + flux.HashOf(artifact.Revision): record} {
		response, err := send(ctx, http.MethodPut, url, content)
		if err != nil {
			return "", err
		}
		response.Body.Close()
	}
	return manifests, s.setStatus(ctx, stub(gitRepository, "fleet"), status{Artifact: &artifact})
}

func (s *simulator) readCommit(ctx context.Context, revision string) (found commit, err error) {
	response, err := send(ctx, http.MethodGet, s.store+"/"+flux.HashOf(revision), nil)
	if err != nil {
		return found, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return found, fmt.Errorf("nobody has pushed %s", revision)
	}
	return found, json.NewDecoder(response.Body).Decode(&found)
}

func send(ctx context.Context, method, url string, content []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return http.DefaultClient.Do(request)
}

// status has the fields that the simulator writes for sources and for image automation.
type status struct {
	Artifact               *meta.Artifact     `json:"artifact,omitempty"`
	LatestRef              *imageRef          `json:"latestRef,omitempty"`
	Conditions             []metav1.Condition `json:"conditions,omitempty"`
	LastHandledReconcileAt string             `json:"lastHandledReconcileAt,omitempty"`
}

type imageRef struct {
	Name string `json:"name"`
	Tag  string `json:"tag"`
}

// readyStatus answers an object's present generation, and its last request for a reconcile.
func readyStatus(obj *unstructured.Unstructured) status {
	return status{
		LastHandledReconcileAt: obj.GetAnnotations()[meta.ReconcileRequestAnnotation],
		Conditions: []metav1.Condition{{
			Type: meta.ReadyCondition, Status: metav1.ConditionTrue, Reason: meta.SucceededReason, ObservedGeneration: obj.GetGeneration(), LastTransitionTime: metav1.Now(),
		}},
	}
}

func (s *simulator) setStatus(ctx context.Context, obj *unstructured.Unstructured, fields status) error {
	patch, err := json.Marshal(map[string]status{"status": fields})
	if err != nil {
		return err
	}
	return s.client.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, patch))
}
