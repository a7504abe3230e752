package render

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render/worker"
	"github.com/fluxguard/fluxguard/internal/parallel"
)

// DefaultTimeLimit is the CPU time of one render. A template can loop without end. kustomize's time
// grows with the square of the objects: 80 s for 5,000.
const DefaultTimeLimit = 3 * time.Minute

// Renderer runs kustomize and Helm's templates in worker processes, one for each core. It is safe for
// concurrent use. A program that has one must call [ServeIfWorker] first of all, and so must its tests.
type Renderer struct {
	// TimeLimit is the CPU time of one render. Set it before the first.
	TimeLimit time.Duration

	workers *worker.Pool[job, result]
	builds  parallel.Memo[string, built]
	schemas parallel.Memo[string, map[string]any]
	// key makes the placeholders of salted hashes useless outside of this run.
	key string
}

// job has one of its fields set. With none, the worker only gets ready.
type job struct {
	Build       *buildJob
	Chart       *chartJob
	ResourceSet *resourceSetJob
	Patch       *patchJob
}

// result has the fields of an [Output] that a worker fills in, or else a build.
type result struct {
	Objects     []*unstructured.Unstructured
	ChartCRDs   int
	Lookups     []string
	LacksSchema bool
	Built       built
}

// NewRenderer returns a Renderer. Close it when done.
func NewRenderer() *Renderer {
	return &Renderer{TimeLimit: DefaultTimeLimit, workers: worker.NewPool[job, result](), key: rand.Text()}
}

// Prepare has up to so many more workers start, so that they are ready when their first files are.
func (r *Renderer) Prepare(ctx context.Context, workers int) {
	r.workers.Prepare(ctx, workers, job{}, r.TimeLimit)
}

// Close ends the workers.
func (r *Renderer) Close() { r.workers.Close() }

// ServeIfWorker returns at once, unless a Renderer has started this process.
func ServeIfWorker() {
	prepare := sync.OnceValue(useMergeKeys)
	worker.Serve(func(j job, at func(file string)) (done result, err error) {
		switch err = prepare(); {
		case err != nil:
		case j.Build != nil:
			done.Built, err = j.Build.run()
		case j.Chart != nil:
			done, err = j.Chart.run(context.Background(), at)
		case j.ResourceSet != nil:
			done.Objects, err = j.ResourceSet.run()
		case j.Patch != nil:
			done.Objects, err = j.Patch.Patches.apply(j.Patch.Objects)
		}
		return done, err
	})
}
