package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/util/workqueue"

	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// targets are the objects that a command is about, named as kubectl or Flux v1 would.
type targets struct {
	files     resource.FilenameOptions
	selector  string
	all       bool
	workloads []string
}

func (t *targets) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVarP(&t.files.Filenames, "filename", "f", nil, "Files, directories or URLs that name the objects")
	flags.BoolVarP(&t.files.Recursive, "recursive", "R", false, "Read the directories of -f recursively")
	flags.StringVarP(&t.files.Kustomize, "kustomize", "k", "", "A kustomize directory that names the objects")
	flags.StringVarP(&t.selector, "selector", "l", "", "Label selector for the objects of the given kinds")
	flags.BoolVar(&t.all, "all", false, "Every object of the given kinds in the namespace")
	flags.StringSliceVarP(&t.workloads, "workload", "w", nil, "An object as Flux v1 names it: NAMESPACE:KIND/NAME")
}

// splitV1 reads Flux v1's namespace:kind/name. The namespace of a
// cluster-scoped object is <cluster>.
func splitV1(target string) (namespace, rest string, isV1 bool) {
	parts := regexp.MustCompile(`^(?:<cluster>|([a-z0-9-]+)):([^/:]+/.+)$`).FindStringSubmatch(target)
	if parts == nil {
		return "", target, false
	}
	return parts[1], parts[2], true
}

// resolve reads the targets. It returns those it found along with what failed.
func (t *targets) resolve(c *cluster, args []string) (objects []*unstructured.Unstructured, errs []error) {
	builder := func(namespace string) *resource.Builder {
		return resource.NewBuilder(c).Unstructured().ContinueOnError().NamespaceParam(namespace).DefaultNamespace().Flatten().Latest()
	}
	var builders []*resource.Builder
	var plain []string
	// A builder gives up on all its targets at one unknown kind.
	apart := !t.byMatch() && !slices.ContainsFunc(args, func(arg string) bool { return !strings.Contains(arg, "/") })
	for i, target := range slices.Concat(args, t.workloads) {
		if namespace, rest, isV1 := splitV1(target); isV1 || apart || i >= len(args) {
			builders = append(builders, builder(cmp.Or(namespace, c.Namespace)).ResourceTypeOrNameArgs(false, rest))
		} else {
			plain = append(plain, target)
		}
	}
	isOneWord := len(plain) == 1 && !strings.Contains(plain[0], "/")
	switch {
	case isOneWord && !t.inFiles() && !t.byMatch():
		return nil, []error{fmt.Errorf("%q names no object: write KIND/NAME, or a kind with -l or --all", plain[0])}
	case len(plain) > 0 || t.inFiles():
		builders = append(builders, builder(c.Namespace).FilenameParam(c.explicitNamespace, &t.files).
			LabelSelectorParam(t.selector).SelectAllParam(t.all).ResourceTypeOrNameArgs(false, plain...))
	case len(builders) == 0:
		return nil, []error{errors.New("name an object, such as deploy/web")}
	}

	seen := map[objmeta.ID]bool{}
	parallel.InOrder(parallelTargets, builders, func(b *resource.Builder, awaitTurn func()) {
		infos, err := b.Do().Infos()
		if awaitTurn(); err != nil {
			errs = append(errs, utilerrors.Flatten(utilerrors.NewAggregate([]error{err})).Errors()...)
		}
		for _, info := range infos {
			if obj, isObject := info.Object.(*unstructured.Unstructured); isObject && !seen[objmeta.IDOf(obj)] {
				seen[objmeta.IDOf(obj)] = true
				objects = append(objects, obj)
			}
		}
	})
	if len(objects)+len(errs) == 0 {
		errs = append(errs, errors.New("no objects match"))
	}
	return objects, errs
}

// resolveAsUser is resolve for a verb that acts in the user's name. It asks who that is meanwhile, which shows first if the cluster is away.
func (t *targets) resolveAsUser(ctx context.Context, c *cluster, args []string) (_ []*unstructured.Unstructured, targetErrs []error, _ error) {
	var errs []error
	resolved := parallel.Start(func() (objects []*unstructured.Unstructured, _ error) {
		objects, errs = t.resolve(c, args)
		return objects, nil
	})
	if _, err := c.User(ctx); err != nil {
		return nil, nil, err
	}
	objects, _ := resolved()
	return objects, errs, nil
}

// each runs a verb on every target. One failure is reported, and the rest go on.
func (t *targets) each(ctx context.Context, c *cluster, args []string, do func(*unstructured.Unstructured) error) error {
	objects, errs := t.resolve(c, args)
	return c.each(ctx, objects, errs, do)
}

func (s *session) each(ctx context.Context, objects []*unstructured.Unstructured, errs []error, do func(*unstructured.Unstructured) error) error {
	return s.report(objects, errs, func(obj *unstructured.Unstructured) error {
		if ctx.Err() != nil {
			return errNotStarted
		}
		return do(obj)
	})
}

var errNotStarted = errors.New("not started")

// report prints the failure of each target, and counts those that Ctrl-C kept from starting.
func (s *session) report(objects []*unstructured.Unstructured, errs []error, outcome func(*unstructured.Unstructured) error) error {
	var result error
	for _, err := range errs {
		s.tell("error: %s", verb.Describe(err))
		result = exitFailed
	}
	left := 0
	for _, obj := range objects {
		switch err := outcome(obj); {
		case errors.Is(err, errNotStarted):
			left++
		case err != nil:
			s.tell("error: %s: %s", objmeta.IDOf(obj), verb.Describe(err))
			result = exitFailed
		}
	}
	if left > 0 {
		return fmt.Errorf("interrupted with %s left: run it again to finish", text.Count(left, "object"))
	}
	return result
}

// parallelTargets is how many targets can share a write to what they all hold.
const parallelTargets = 32

// together runs a verb on many targets at once, and prints the results in their order.
// After Ctrl-C it starts no further target, and still prints each that has started.
func (p *resultPrinter) together(ctx context.Context, objects []*unstructured.Unstructured, errs []error, do func(*unstructured.Unstructured) (*verb.Result, error)) error {
	p.hidesProgress = len(objects) > 1 // The counters would overwrite each other.
	defer func() { p.hidesProgress = false }()
	outcomes := map[*unstructured.Unstructured]func() (*verb.Result, error){}
	for _, obj := range objects {
		outcomes[obj] = sync.OnceValues(func() (*verb.Result, error) {
			if ctx.Err() != nil {
				return nil, errNotStarted
			}
			return do(obj)
		})
	}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		workqueue.ParallelizeUntil(ctx, parallelTargets, len(objects), func(i int) { _, _ = outcomes[objects[i]]() }) // They are printed below.
	})
	return p.report(objects, errs, func(obj *unstructured.Unstructured) error { return p.print(outcomes[obj]()) })
}
