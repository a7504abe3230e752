package render

import (
	"context"
	"crypto/rand"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render/worker"
	"github.com/fluxguard/fluxguard/internal/parallel"
)

const (
	// chartTimeLimit is far more than the largest public charts need. A template can loop without end.
	chartTimeLimit = 15 * time.Second
	// buildTimeLimit is longer, since kustomize's time grows with the square of the objects: 80 s for 5,000.
	buildTimeLimit = 3 * time.Minute
)

// Renderer runs kustomize and Helm's templates in worker processes, one for each core. It is safe for
// concurrent use. A program that has one must call [ServeIfWorker] first of all, and so must its tests.
type Renderer struct {
	workers *worker.Pool[job, result]
	builds  parallel.Memo[string, []byte]
	// key makes the placeholders of salted hashes useless outside of this run.
	key string
}

// job has one of its fields set.
type job struct {
	Build       *buildJob
	Chart       *chartJob
	ResourceSet *resourceSetJob
	Patch       *patchJob
}

type result struct {
	Objects   []*unstructured.Unstructured
	ChartCRDs int
}

// NewRenderer returns a Renderer. Close it when done.
func NewRenderer() *Renderer {
	return &Renderer{workers: worker.NewPool[job, result](), key: rand.Text()}
}

// Close ends the workers.
func (r *Renderer) Close() { r.workers.Close() }

// ServeIfWorker returns at once, unless a Renderer has started this process.
func ServeIfWorker() {
	worker.Serve(func(j job, at func(file string)) (done result, err error) {
		switch {
		case j.Build != nil:
			done.Objects, err = j.Build.run()
		case j.Chart != nil:
			done, err = j.Chart.run(context.Background(), at)
		case j.ResourceSet != nil:
			done.Objects, err = j.ResourceSet.run()
		default:
			done.Objects, err = j.Patch.Patches.apply(j.Patch.Objects)
		}
		return done, err
	})
}
