package fluxsim

import (
	"context"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The groups under which Flux Operator labels the objects of its two kinds.
const (
	ResourceSetGroup  = "resourceset.fluxcd.controlplane.io"
	FluxInstanceGroup = "fluxcd.controlplane.io"
)

// OperatorApplies sends what Flux Operator sends for a ResourceSet or a FluxInstance: a dry-run, a
// patch that takes the object from kustomize-controller, and the apply. It writes no status.
func (c *Controller) OperatorApplies(ctx context.Context, ownerGroup, namespace, name, manifests string) error {
	const operator = "flux-operator"
	objects, err := ssautils.ReadObjects(strings.NewReader(manifests))
	if err != nil {
		return err
	}
	writer, err := client.New(impersonate(c.admin, "system:serviceaccount:flux-system:"+operator), client.Options{Mapper: c.client.RESTMapper()})
	if err != nil {
		return err
	}
	manager := ssa.NewResourceManager(writer, polling.NewStatusPoller(writer, writer.RESTMapper(), polling.Options{}), ssa.Owner{Field: operator, Group: ownerGroup})
	manager.SetOwnerLabels(objects, name, namespace)

	options := ssa.DefaultApplyOptions()
	options.Cleanup.Labels = []string{group + "/name", group + "/namespace"}
	for _, taken := range []string{FieldManager, "flux"} {
		options.Cleanup.FieldManagers = append(options.Cleanup.FieldManagers,
			ssa.FieldManager{Name: taken, OperationType: metav1.ManagedFieldsOperationApply, ExactMatch: true})
	}
	_, err = manager.ApplyAll(ctx, objects, options)
	return err
}
