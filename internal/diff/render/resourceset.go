package render

import (
	"bytes"
	"context"
	"maps"
	"regexp"
	"strings"
	"text/template"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	ssautil "github.com/fluxcd/pkg/ssa/utils"
	sprig "github.com/go-task/slim-sprig/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Inputs are the values for one run of a ResourceSet's templates.
type Inputs = map[string]any

// ResourceSet runs a ResourceSet's templates once for each set of inputs.
func (r *Renderer) ResourceSet(ctx context.Context, resourceSet *unstructured.Unstructured, inputs []Inputs) (Output, error) {
	done, err := r.workers.Do(ctx, job{ResourceSet: &resourceSetJob{resourceSet, inputs}}, chartTimeLimit)
	secrets := &redact.Values{}
	for _, object := range done.Objects {
		if redact.IsSecret(object) {
			secrets.AddLines(object.Object["data"])
			secrets.AddLines(object.Object["stringData"])
		}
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
	var texts []string
	for _, step := range append(spec.Steps, spec.resourceTemplates) {
		for _, resource := range step.Resources {
			text, err := toYAML(resource)
			if err != nil {
				return nil, err
			}
			texts = append(texts, text+"\n")
		}
		texts = append(texts, step.ResourcesTemplate)
	}

	var objects []*unstructured.Unstructured
	seen := sets.New[objmeta.ID]()
	for _, text := range texts {
		found, err := j.runTemplate(text)
		if err != nil {
			return nil, err
		}
		for _, object := range found {
			isExcluded := strings.EqualFold(object.GetAnnotations()["fluxcd.controlplane.io/reconcile"], "disabled")
			if id := objmeta.IDOf(object); !isExcluded && !seen.Has(id) {
				objects = append(objects, object)
				seen.Insert(id)
			}
		}
	}
	ssautil.SetCommonMetadata(objects, spec.CommonMetadata.Labels, spec.CommonMetadata.Annotations)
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

func toYAML(value any) (string, error) {
	encoded, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(encoded), "\n"), err
}

// slugify makes a label value.
func slugify(text string) string {
	const longest = 63
	slug := strings.Trim(regexp.MustCompile(`[^a-z0-9_]+`).ReplaceAllString(strings.ToLower(text), "-"), "-_")
	return strings.TrimRight(slug[:min(len(slug), longest)], "-_")
}
