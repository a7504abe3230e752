// Package validation_test holds the validation of the pull-request check against a real API server.
package validation_test

import (
	"flag"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/validate"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/property"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

func TestMain(m *testing.M) {
	flag.String("objects", "testdata", "a directory with the manifests to make mistakes in")
	os.Exit(m.Run())
}

// server answers whether the API server accepts an object.
type server struct {
	client.Client
	t *testing.T
}

func (s server) apply(object *unstructured.Unstructured, options ...client.ApplyOption) error {
	return s.Apply(s.t.Context(), client.ApplyConfigurationFromUnstructured(object.DeepCopy()), append(options, client.FieldOwner("test"))...)
}

// soundObjects returns those that the server accepts as they are. All of this package's own must be.
func (s server) soundObjects() (sound []*unstructured.Unstructured) {
	dir := flag.Lookup("objects").Value.String()
	must.Succeed(s.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		objects, err := render.Decode(path, must.Value(os.ReadFile(path)))
		for _, object := range objects {
			object.SetNamespace("default")
			if refusal := s.apply(object, client.DryRunAll); refusal == nil {
				sound = append(sound, object)
			} else if dir == "testdata" {
				return refusal
			}
		}
		return err
	}))
	return sound
}

func TestAgainstTheAPIServer(t *testing.T) {
	box := sandbox.New(t, sandbox.Options{NoWebhook: true, NoControllerManager: true})
	s, validator := server{box.Client, t}, validate.New(nil)
	objects := s.soundObjects()
	for _, object := range objects {
		if problems, _ := validator.Check(t.Context(), validate.Write{Object: object}); len(problems) > 0 {
			t.Errorf("%s %s is sound, and has the problems %v", object.GetKind(), object.GetName(), problems)
		}
	}

	var refused, caught int
	missed := map[string]int{}
	for seed := range property.Seeds(1500) {
		random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // It must be repeatable.
		object := objects[random.IntN(len(objects))].DeepCopy()
		mistake, path := makeMistake(random, object.Object)
		problems, _ := validator.Check(t.Context(), validate.Write{Object: object})
		refusal := s.apply(object, client.DryRunAll)
		switch {
		case refusal == nil && len(problems) > 0:
			t.Errorf("seed %d, %s at %s%s: the API server accepts it, and the problems are %v", seed, mistake, object.GetKind(), path, problems)
		case apierrors.IsTimeout(refusal) || apierrors.IsTooManyRequests(refusal):
			t.Fatal(refusal)
		case refusal != nil && len(problems) == 0:
			refused++
			missed[object.GetKind()+path+": "+mistake]++
		case refusal != nil:
			refused, caught = refused+1, caught+1
		}
	}
	t.Logf("in %d objects, caught %d of %d refusals. Missed: %q", len(objects), caught, refused, slices.Sorted(maps.Keys(missed)))
	if caught*10 < refused*9 || refused == 0 {
		t.Error("that is less than 90%")
	}
}

// The advice for a Deployment that turns to Recreate must work, and the plain way must not.
func TestAStrategyBecomesRecreate(t *testing.T) {
	box := sandbox.New(t, sandbox.Options{NoWebhook: true, NoControllerManager: true})
	s := server{box.Client, t}
	for name, before := range map[string]string{"none": "{}", "typed": "{type: RollingUpdate}", "advised": "{rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}"} {
		withStrategy := func(strategy string) *unstructured.Unstructured {
			return must.Value(render.Decode("", []byte("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: "+name+", namespace: default}, spec: {strategy: "+strategy+
				", selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}")))[0]
		}
		must.Succeed(t, s.apply(withStrategy(before)))
		write := validate.Write{Old: withStrategy(before), Object: withStrategy("{type: Recreate}")}
		problems, _ := validate.New(nil).Check(t.Context(), write)
		if refusal := s.apply(write.Object); (refusal != nil) != (len(problems) > 0) || (refusal == nil) != (name == "advised") {
			t.Errorf("from %s: the API server says %v, and the problems are %v", before, refusal, problems)
		}
	}
}
