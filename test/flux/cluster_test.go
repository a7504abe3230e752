package flux_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// controller is the name of a program, and of its ServiceAccount.
type controller string

const (
	kustomizeController controller = "kustomize-controller"
	helmController      controller = "helm-controller"
	sourceController    controller = "source-controller"
	sourceWatcher       controller = "source-watcher"
	fluxOperator        controller = "flux-operator"
	imageReflector      controller = "image-reflector-controller"
	imageAutomation     controller = "image-automation-controller"
	// notificationController is only in a sandbox: in a cluster it could not reach the receiver of a test.
	notificationController controller = "notification-controller"
)

func controllers() []controller {
	return []controller{kustomizeController, helmController, sourceController, sourceWatcher, fluxOperator, imageReflector, imageAutomation}
}

// applierFlags are for a controller that applies objects: more workers than scenarios, and no long wait for a dependency.
func applierFlags(name controller, more []string) []string {
	if name != kustomizeController && name != helmController && name != fluxOperator {
		return nil
	}
	if name == kustomizeController {
		more = append([]string{"--feature-gates=ExternalArtifact=true"}, more...)
	}
	return append([]string{"--concurrent=16", "--requeue-dependency=1s"}, more...)
}

// place is what differs between a sandbox and a running cluster.
type place interface {
	has(controller) bool
	hasNodes() bool
	// log returns that of a controller, or of the webhook.
	log(t *testing.T, program string) string
	// install installs fluxguard, for the first time or over what runs.
	install(t *testing.T, components ...string)
	stopWebhook(t *testing.T)
	// restartFlux gives further flags to the controllers that apply objects.
	restartFlux(t *testing.T, flags ...string)
	// runnable returns the name under which an image of example.com can be pulled.
	runnable(t *testing.T, image string) string
	// leave undoes what outlasts the test.
	leave(t *testing.T)
}

// fileServer is a filestore.Store. Tests put files under putURL, and Flux gets them from host.
type fileServer struct {
	putURL, host string
}

// cluster has Flux running in it.
type cluster struct {
	*sandbox.Sandbox
	place
	files fileServer
	git   *gitServer
	// prefix starts the name of everything that a scenario makes outside a namespace.
	prefix string
	scenes atomic.Int32
	// lostAlone has, for each plain cell of the matrix, the objects that Flux has lost there without fluxguard.
	lostAlone sync.Map
	// sweeper acts as Kubernetes itself, which passes every rule.
	sweeper client.Client
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{prefix: "fg" + strings.ToLower(rand.Text()[:4])}
	switch dir := os.Getenv("FLUX_BIN"); {
	case option("context") != "":
		c.attach(t, option("context"))
		c.git = startGitServer(t, option("host-address"))
	case dir != "":
		c.start(t, dir)
		c.git = startGitServer(t, "127.0.0.1")
	default:
		t.Skip("needs Flux's controllers: make test-flux, or make test-cluster")
	}
	if !c.has(sourceController) {
		t.Fatal("every scenario needs source-controller")
	}
	var err error
	c.sweeper, err = client.New(c.As("system:kube-controller-manager", "system:masters"), client.Options{})
	must.Succeed(t, err)
	return c
}

// play runs scenarios side by side, each in a namespace of its own, and waits until they have left nothing.
func (c *cluster) play(t *testing.T, name string, scenarios []scenario) {
	t.Run(name, func(t *testing.T) {
		for _, scenario := range scenarios {
			t.Run(scenario.name, func(t *testing.T) {
				t.Parallel()
				s := &scene{cluster: c, t: t, namespace: fmt.Sprintf("%s-%04d", c.prefix, c.scenes.Add(1))}
				defer s.end()
				s.apply(stage)
				scenario.play(s)
			})
		}
	})
	sandbox.Eventually(t, func() error { return c.sweep(t, c.prefix+"-") })
}

// sweep deletes the cluster-scoped objects whose names have a prefix. It returns an error while there are any.
func (c *cluster) sweep(t *testing.T, prefix string) (left error) {
	for _, kind := range []schema.GroupVersionKind{
		{Group: "fluxguard.io", Version: "v1alpha1", Kind: "Freeze"},
		{Version: "v1", Kind: "Namespace"},
		{Version: "v1", Kind: "PersistentVolume"},
		{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRoleBinding"},
		{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"},
	} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind)
		if err := c.sweeper.List(t.Context(), list); !meta.IsNoMatchError(err) { // fluxguard is absent in the first scenarios, and after the last.
			must.Succeed(t, client.IgnoreNotFound(err))
		}
		for _, obj := range list.Items {
			if !strings.HasPrefix(strings.TrimPrefix(obj.Name, "widgets."), prefix) {
				continue
			}
			if left = fmt.Errorf("%s %s is still there", kind.Kind, obj.Name); obj.DeletionTimestamp == nil {
				must.Succeed(t, client.IgnoreNotFound(c.sweeper.Delete(t.Context(), &obj)))
			}
		}
	}
	return left
}
