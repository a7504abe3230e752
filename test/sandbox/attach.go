package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fluxguard/fluxguard/manifests"
)

// Attach returns a Sandbox for a cluster that is already running, and starts and installs nothing.
// Its kubeconfig has the named context alone, so no program that it runs can reach another cluster.
func Attach(contextName string) (*Sandbox, error) {
	config, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	if err != nil {
		return nil, err
	}
	if config.Contexts[contextName] == nil {
		return nil, fmt.Errorf("the kubeconfig has no context %q", contextName)
	}
	config.CurrentContext = contextName
	if err := errors.Join(clientcmdapi.MinifyConfig(config), clientcmdapi.FlattenConfig(config)); err != nil {
		return nil, err
	}

	s := &Sandbox{}
	if s.opts.Bin, err = findBin(); err != nil {
		return nil, err
	}
	if s.Config, err = clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig(); err != nil {
		return nil, err
	}
	s.Config.QPS = -1
	log.SetLogger(logr.Discard())
	if s.Client, err = client.New(s.Config, client.Options{}); err != nil {
		return nil, err
	}
	if s.Dir, err = os.MkdirTemp("", "fluxguard-sandbox-"); err != nil {
		return nil, err
	}
	s.Kubeconfig = s.path("admin.kubeconfig")
	return s, clientcmd.WriteToFile(*config, s.Kubeconfig)
}

// OwnCertificate stores a serving certificate for the webhook, as a user without cert-manager
// does, and returns the file to pass to install --ca-bundle.
func (s *Sandbox) OwnCertificate(ctx context.Context) (bundle string, err error) {
	if s.ca, err = newAuthority(); err != nil {
		return "", err
	}
	if err := s.Client.Apply(ctx, corev1apply.Namespace(manifests.Namespace), client.FieldOwner(fieldManager)); err != nil {
		return "", err
	}
	if err := s.IssueCertificate(ctx, lifetime); err != nil {
		return "", err
	}
	bundle = s.path(corev1.ServiceAccountRootCAKey)
	return bundle, os.WriteFile(bundle, s.ca.bundle(), 0o600)
}
