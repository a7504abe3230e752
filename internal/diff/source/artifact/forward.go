package artifact

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/kubectl/pkg/util"
	"k8s.io/kubectl/pkg/util/podutils"
)

// forward connects to NAME.NAMESPACE.svc…:PORT as `kubectl port-forward` would.
// The API server's Service proxy would be simpler, but Flux's default
// NetworkPolicy shuts it out.
func forward(ctx context.Context, config *rest.Config, address string) (net.Conn, error) {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	pod, port, err := backend(ctx, core, address)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	url := core.RESTClient().Post().Resource("pods").Namespace(pod.Namespace).Name(pod.Name).SubResource("portforward").URL()
	dialer := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)

	stop, ready := make(chan struct{}), make(chan struct{})
	forwarder, err := portforward.NewOnAddresses(dialer, []string{"127.0.0.1"}, []string{fmt.Sprintf("0:%d", port)}, stop, ready, nil, nil)
	if err != nil {
		return nil, err
	}
	failed := make(chan error, 1)
	go func() { failed <- forwarder.ForwardPorts() }()

	var conn net.Conn
	select {
	case err = <-failed:
	case <-ctx.Done():
		err = ctx.Err()
	case <-ready:
		conn, err = dialForwarder(ctx, forwarder)
	}
	if err != nil {
		close(stop)
		return nil, fmt.Errorf("pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	return &tunnel{conn, sync.OnceFunc(func() { close(stop) })}, nil
}

func dialForwarder(ctx context.Context, forwarder *portforward.PortForwarder) (net.Conn, error) {
	ports, err := forwarder.GetPorts()
	if err != nil {
		return nil, err
	}
	return (&net.Dialer{}).DialContext(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", ports[0].Local))
}

// tunnel is a connection that takes its port-forward with it.
type tunnel struct {
	net.Conn
	stop func()
}

func (t *tunnel) Close() error {
	defer t.stop()
	return t.Conn.Close()
}

// backend finds a ready Pod behind a Service's address. Only the leader of
// source-controller is ready, and only it has the artifacts.
func backend(ctx context.Context, core corev1client.CoreV1Interface, address string) (*corev1.Pod, int32, error) {
	host, portText, _ := net.SplitHostPort(address)
	parts := strings.Split(host, ".")
	servicePort, err := strconv.ParseInt(portText, 10, 32)
	if err != nil || len(parts) < 3 || parts[2] != "svc" {
		return nil, 0, fmt.Errorf("%s is not the address of a Service", address)
	}
	service, err := core.Services(parts[1]).Get(ctx, parts[0], metav1.GetOptions{})
	if err != nil {
		return nil, 0, err
	}
	pods, err := core.Pods(service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.Set(service.Spec.Selector).String()})
	if err != nil {
		return nil, 0, err
	}
	for _, pod := range pods.Items {
		if len(service.Spec.Selector) > 0 && pod.DeletionTimestamp == nil && podutils.IsPodReady(&pod) {
			port, err := util.LookupContainerPortNumberByServicePort(*service, pod, int32(servicePort))
			return &pod, port, err
		}
	}
	return nil, 0, fmt.Errorf("service %s/%s has no ready Pod", service.Namespace, service.Name)
}
