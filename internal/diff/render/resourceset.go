package render

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"strings"
	"text/template"

	"github.com/gosimple/slug"
	"k8s.io/apimachinery/pkg/util/validation"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	ssautil "github.com/fluxcd/pkg/ssa/utils"
	sprig "github.com/go-task/slim-sprig/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// CopyFromKey makes Flux Operator fill a ResourceSet's ConfigMap or Secret from the one at NAMESPACE/NAME.
const CopyFromKey = "fluxcd.controlplane.io/copyFrom"

// Inputs are the values for one run of a ResourceSet's templates.
type Inputs = map[string]any

// ResourceSet runs a ResourceSet's templates once for each set of inputs.
func (r *Renderer) ResourceSet(ctx context.Context, resourceSet *unstructured.Unstructured, inputs []Inputs) (Output, error) {
	done, err := r.workers.Do(ctx, job{ResourceSet: &resourceSetJob{resourceSet, inputs}}, r.TimeLimit)
	secrets := &redact.Values{}
	for _, object := range done.Objects {
		addSecret(secrets, object)
	}
	return Output{Objects: done.Objects, Secrets: secrets}, err
}

type resourceSetJob struct {
	ResourceSet *unstructured.Unstructured
	Inputs      []Inputs
}

// resourceTemplates are those of a ResourceSet, or of one of its steps.
type resourceTemplates struct {
	Resources         []map[string]any
	ResourcesTemplate string
}

func (j resourceSetJob) run() ([]*unstructured.Unstructured, error) {
	spec, err := Spec[struct {
		resourceTemplates
		Steps          []resourceTemplates
		CommonMetadata helmv2.CommonMetadata
	}](j.ResourceSet)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	stepOf := map[objmeta.ID]int{}
	for i, step := range append(spec.Steps, spec.resourceTemplates) {
		found, err := j.runStep(step)
		if err != nil {
			return nil, err
		}
		for _, object := range found {
			id := objmeta.IDOf(object)
			switch earlier, isSeen := stepOf[id]; {
			case strings.EqualFold(object.GetAnnotations()["fluxcd.controlplane.io/reconcile"], "disabled"):
			case !isSeen:
				objects, stepOf[id] = append(objects, object), i
			case earlier != i:
				return nil, fmt.Errorf("%s is in two steps, and Flux Operator allows it in only one", id)
			}
		}
	}
	ssautil.SetCommonMetadata(objects, spec.CommonMetadata.Labels, spec.CommonMetadata.Annotations)
	return objects, nil
}

func (j resourceSetJob) runStep(step resourceTemplates) (objects []*unstructured.Unstructured, err error) {
	var texts []string
	for _, resource := range step.Resources {
		text, err := toYAML(resource)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	for _, text := range append(texts, step.ResourcesTemplate) {
		found, err := j.runTemplate(text)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func (j resourceSetJob) runTemplate(text string) (objects []*unstructured.Unstructured, err error) {
	var current Inputs
	funcs := sprig.HermeticTxtFuncMap()
	maps.Copy(funcs, template.FuncMap{"inputs": func() Inputs { return current }, "toYaml": toYAML, "mustToYaml": toYAML, "slugify": slugify})
	parsed, err := template.New("resources").Delims("<<", ">>").Funcs(funcs).Option("missingkey=error").Parse(text)
	if err != nil {
		return nil, err
	}
	for _, current = range j.Inputs {
		var rendered bytes.Buffer
		if err := parsed.Execute(&rendered, nil); err != nil {
			return nil, err
		}
		found, err := Decode("resources (rendered)", rendered.Bytes())
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// toYAML ends in a line break, unlike Helm's function.
func toYAML(value any) (string, error) {
	encoded, err := yaml.Marshal(value)
	return string(encoded), err
}

// slugify makes a label value. The library's settings are global, and a worker runs one job at a time.
func slugify(text string) string {
	slug.MaxLength, slug.EnableSmartTruncate = validation.LabelValueMaxLength, true
	return slug.Make(text)
}
