package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

func deploymentID(name string) string { return apps + "_" + name + "_apps_Deployment" }
func configMapID(name string) string  { return apps + "_" + name + "__ConfigMap" }

// kustomization creates one that is Ready, with an inventory. It needs prepareManagers.
func kustomization(name string, inventory []string) write {
	entries := make([]string, len(inventory))
	for i, id := range inventory {
		entries[i] = fmt.Sprintf(`{"id":%q,"v":"v1"}`, id)
	}
	return create(kustomizations+name, fmt.Sprintf(`{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization",
		"metadata":{"name":%q},"spec":{"interval":"10m","prune":true,"sourceRef":{"kind":"GitRepository","name":"fleet"}},
		"status":{"observedGeneration":1,"inventory":{"entries":[%s]},
		"conditions":[{"type":"Ready","status":"True","observedGeneration":1,"reason":"ReconciliationSucceeded",
		"message":"Applied revision: main","lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`, name, strings.Join(entries, ",")))
}

// prepareManagers makes the Namespaces, and lets a Kustomization be created with its status.
// A second request for that would be most of the time that loading takes.
func (c *cluster) prepareManagers(ctx context.Context) error {
	err := c.send(ctx, append(namespaces(), write{
		path: crds + "kustomizations.kustomize.toolkit.fluxcd.io", manager: "bench",
		patch: types.JSONPatchType, body: `[{"op":"remove","path":"/spec/versions/0/subresources"}]`,
	})...)
	if err != nil {
		return err
	}
	return eventually(ctx, func() error {
		id := configMapID("probe")
		stored, err := c.request(kustomization("probe", []string{id}).asDryRun()).DoRaw(ctx)
		if err == nil && !bytes.Contains(stored, []byte(id)) {
			return errors.New("the API server still drops the status of a new Kustomization")
		}
		return err
	})
}
