package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/manifests"
)

// RunWebhook does what cert-manager and a kubelet would for the installed Deployment: it issues the
// certificate and starts the replicas. Start calls it; a test that installs fluxguard itself calls
// it once the Deployment exists, and ConnectWebhook once the webhook configuration does.
func (s *Sandbox) RunWebhook(ctx context.Context) error {
	var deployment appsv1.Deployment
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: manifests.Namespace, Name: manifests.Name}, &deployment); err != nil {
		return err
	}
	pod := deployment.Spec.Template.Spec
	kubeconfig, err := s.ServiceAccountKubeconfig(ctx, manifests.Namespace, pod.ServiceAccountName)
	if err != nil {
		return err
	}
	if err := errors.Join(s.IssueCertificate(ctx, lifetime), s.reserveWebhookAddress(ctx)); err != nil {
		return err
	}
	args := slices.Concat(pod.Containers[0].Args, []string{"--kubeconfig=" + kubeconfig, "--cert-dir=" + s.path("tls")}, s.opts.WebhookArgs)

	if args, err = s.mountConfigMaps(ctx, &pod, args); err != nil {
		return err
	}
	if s.Replicas == nil {
		if err := s.makeReplicas(ctx); err != nil {
			return err
		}
	}
	for _, r := range s.Replicas {
		r.Args = slices.Clone(args)
		if err := r.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// mountConfigMaps puts a Pod's ConfigMaps into directories, and returns arguments that name those.
func (s *Sandbox) mountConfigMaps(ctx context.Context, pod *corev1.PodSpec, args []string) ([]string, error) {
	for _, mounted := range pod.Containers[0].VolumeMounts {
		volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mounted.Name })]
		if volume.ConfigMap == nil {
			continue
		}
		var configMap corev1.ConfigMap
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: manifests.Namespace, Name: volume.ConfigMap.Name}, &configMap); err != nil {
			return nil, err
		}
		files := map[string][]byte{}
		for name, content := range configMap.Data {
			files[name] = []byte(content)
		}
		if err := mount(s.path(volume.Name), files); err != nil {
			return nil, err
		}
		for i := range args {
			args[i] = strings.Replace(args[i], mounted.MountPath, s.path(volume.Name), 1)
		}
	}
	return args, nil
}

func (s *Sandbox) makeReplicas(ctx context.Context) error {
	for i := range max(1, s.opts.Replicas) {
		r := &Replica{sandbox: s, name: "webhook-" + strconv.Itoa(i)}
		if err := s.reserve(ctx, &r.Address, &r.HealthAddress, &r.MetricsAddress); err != nil {
			return err
		}
		s.Replicas = append(s.Replicas, r)
	}
	if len(s.Replicas) > 1 {
		return s.startBalancer(ctx)
	}
	s.Replicas[0].Address = s.WebhookAddress
	return nil
}

// ConnectWebhook points a webhook configuration that a test installed at the replicas.
func (s *Sandbox) ConnectWebhook(ctx context.Context) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		var config admissionv1.ValidatingWebhookConfiguration
		if err := s.Client.Get(ctx, client.ObjectKey{Name: manifests.Name}, &config); err != nil {
			return err
		}
		if err := s.pointAtSandbox(ctx, &config); err != nil {
			return err
		}
		return s.Client.Update(ctx, &config, client.FieldOwner(fieldManager))
	})
	if err != nil {
		return err
	}
	return s.awaitAdmission(ctx)
}

func (s *Sandbox) reserveWebhookAddress(ctx context.Context) error {
	if s.WebhookAddress != "" {
		return nil
	}
	return s.reserve(ctx, &s.WebhookAddress)
}

// ServiceAccountKubeconfig writes a kubeconfig with a real token of the account, and returns its path.
func (s *Sandbox) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime.Seconds()))}}
	if err := s.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("getting a token for %s/%s: %w", namespace, name, err)
	}
	path := s.path(namespace + "." + name + ".kubeconfig")
	return path, s.writeKubeconfig(path, request.Status.Token)
}

// IssueCertificate gives the webhook a new certificate and key, in its Secret and in its files.
func (s *Sandbox) IssueCertificate(ctx context.Context, validFor time.Duration) error {
	pair, err := s.ca.issue(validFor)
	if err != nil {
		return err
	}
	files := map[string][]byte{corev1.TLSCertKey: pair.cert, corev1.TLSPrivateKeyKey: pair.key}
	secret := corev1apply.Secret(manifests.TLSSecret, manifests.Namespace).WithType(corev1.SecretTypeTLS).WithData(files)
	if err := s.Client.Apply(ctx, secret, client.FieldOwner(fieldManager), client.ForceOwnership); err != nil {
		return err
	}
	return mount(s.path("tls"), files)
}

// mount updates dir as the kubelet updates a Secret volume: the files are links through ..data,
// which is swapped in one step before the old files are removed.
func mount(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	next, err := os.MkdirTemp(dir, "..version")
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(next, name), content, 0o600); err != nil {
			return err
		}
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	data := filepath.Join(dir, "..data")
	previous, _ := os.Readlink(data) // empty the first time, which RemoveAll ignores
	return errors.Join(os.Symlink(next, data+"_tmp"), os.Rename(data+"_tmp", data), os.RemoveAll(previous))
}

// awaitAdmission sends a dry-run that concerns the lock rule until the API server's own metrics
// show an answer from the webhook, which holds whatever mode the rule is in.
func (s *Sandbox) awaitAdmission(ctx context.Context) error {
	answered := regexp.MustCompile(`(?m)^apiserver_admission_webhook_request_total\{code="(200|403)",name="[^"]*\.fluxguard\.io"`)
	return s.awaitProcess(ctx, s.Replicas[0].process.Load(), func(ctx context.Context) error {
		verdict := s.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: "sandbox-probe", Labels: map[string]string{"fluxguard.io/locked": "all"},
		}}, client.DryRunAll)
		metrics, err := s.get(ctx, "/metrics")
		if err == nil && !answered.Match(metrics) {
			return errors.Join(errors.New("the API server has had no answer from the webhook"), verdict)
		}
		return err
	})
}
