package sandbox

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/manifests"
)

const (
	// fluxCRDDir, under bin/, is where `make tools` puts Flux's CRDs.
	fluxCRDDir   = "crds"
	fieldManager = "sandbox"
)

//go:embed flux
var fluxStandIns embed.FS

// InstallFluxCRDs installs Flux's CRDs, and makes its controllers' accounts cluster admins.
func (s *Sandbox) InstallFluxCRDs(ctx context.Context) error {
	generated, err := readObjects(os.DirFS(filepath.Join(s.opts.Bin, fluxCRDDir)), "*.yaml")
	if err != nil {
		return err
	}
	for _, crd := range generated {
		crd.SetLabels(map[string]string{"app.kubernetes.io/version": "v2.9.0"}) // As `flux install` does.
	}
	standIns, err := readObjects(fluxStandIns, "flux/*.yaml")
	if err != nil {
		return err
	}
	return s.applyAll(ctx, slices.Concat(generated, standIns))
}

// Apply applies YAML documents server-side as Admin, and waits until any CRD among them is served.
func (s *Sandbox) Apply(ctx context.Context, documents string) error {
	objects, err := decode([]byte(documents))
	if err != nil {
		return err
	}
	return s.applyAll(ctx, objects)
}

// Install installs fluxguard with some components, for the first time or over what runs, and
// returns once the API server has had an answer from the new replicas.
func (s *Sandbox) Install(ctx context.Context, components ...string) error {
	for _, replica := range s.Replicas {
		if err := replica.Stop(); err != nil {
			return err
		}
	}
	s.opts.Components, s.opts.NoWebhook = components, false
	if err := s.install(ctx); err != nil {
		return err
	}
	if err := s.RunWebhook(ctx); err != nil {
		return err
	}
	return s.awaitAdmission(ctx)
}

func (s *Sandbox) install(ctx context.Context) error {
	objects, err := manifests.Build(manifests.Options{Components: s.opts.Components})
	if err != nil {
		return err
	}
	for i, object := range objects {
		if object.GetKind() != "ValidatingWebhookConfiguration" {
			continue
		}
		if s.opts.NoWebhook {
			return s.applyAll(ctx, slices.Delete(objects, i, i+1))
		}
		if objects[i], err = s.redirect(ctx, object); err != nil {
			return err
		}
	}
	return s.applyAll(ctx, objects)
}

// redirect returns the webhook configuration with the sandbox's address and CA for its Service.
func (s *Sandbox) redirect(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var config admissionv1.ValidatingWebhookConfiguration
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &config); err != nil {
		return nil, err
	}
	if err := s.pointAtSandbox(ctx, &config); err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&config)
	return &unstructured.Unstructured{Object: content}, err
}

func (s *Sandbox) pointAtSandbox(ctx context.Context, config *admissionv1.ValidatingWebhookConfiguration) error {
	if err := s.reserveWebhookAddress(ctx); err != nil {
		return err
	}
	for i, webhook := range config.Webhooks {
		if service := webhook.ClientConfig.Service; service != nil {
			config.Webhooks[i].ClientConfig = admissionv1.WebhookClientConfig{
				URL:      new("https://" + s.WebhookAddress + *service.Path),
				CABundle: s.ca.bundle(),
			}
		}
	}
	return nil
}

func (s *Sandbox) applyAll(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		err := s.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(fieldManager), client.ForceOwnership)
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	for _, object := range objects {
		if object.GetKind() != "CustomResourceDefinition" {
			continue
		}
		if err := await(ctx, func(context.Context) error { return served(s.Client.RESTMapper(), object) }); err != nil {
			return err
		}
	}
	return nil
}

func served(mapper meta.RESTMapper, crd *unstructured.Unstructured) error {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	versions, _, _ := unstructured.NestedStringSlice(crd.Object, "status", "storedVersions")
	_, err := mapper.RESTMapping(schema.GroupKind{Group: group, Kind: kind}, versions...)
	return err
}

func readObjects(dir fs.FS, pattern string) ([]*unstructured.Unstructured, error) {
	names, err := fs.Glob(dir, pattern)
	if err != nil {
		return nil, err
	}
	var all []*unstructured.Unstructured
	for _, name := range names {
		data, err := fs.ReadFile(dir, name)
		if err != nil {
			return nil, err
		}
		objects, err := decode(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

func decode(documents []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(documents))
	for {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object != nil:
			objects = append(objects, object)
		}
	}
}
