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
func (c *cluster) prepareManagers(ctx context.Context) error {
	if err := c.send(ctx, namespaces()...); err != nil {
		return err
	}
	return c.acceptStatus(ctx, "kustomizations.kustomize.toolkit.fluxcd.io", kustomization("probe", nil))
}

// acceptStatus lets the objects of a CRD be created with their status. A second request for that
// would be most of the time that loading takes.
func (c *cluster) acceptStatus(ctx context.Context, crd string, probe write) error {
	err := c.send(ctx, write{path: crds + crd, manager: "bench", patch: types.JSONPatchType, body: `[{"op":"remove","path":"/spec/versions/0/subresources"}]`})
	if err != nil {
		return err
	}
	return eventually(ctx, func() error {
		stored, err := c.request(probe.asDryRun()).DoRaw(ctx)
		if err == nil && !bytes.Contains(stored, []byte(`"2026-01-01T00:00:00Z"`)) {
			return errors.New("the API server still drops the status of a new object of " + crd)
		}
		return err
	})
}
