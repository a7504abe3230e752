package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/cert"
	"oras.land/oras-go/v2/errdef"

	"github.com/fluxguard/fluxguard/internal/plugin/install"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/version"
	"github.com/fluxguard/fluxguard/manifests"
)

// applyTo changes just the options that a flag names.
func (f *installFlags) applyTo(o *install.Options, s *session, given *pflag.FlagSet) (err error) {
	o.Image = cmp.Or(f.image, o.Image)
	if _, err := reference.ParseNormalizedNamed(o.Image); err != nil {
		return fmt.Errorf("--image %q: %w", o.Image, err)
	}
	for _, setting := range f.components {
		name, value, _ := strings.Cut(setting, "=")
		isWanted, err := strconv.ParseBool(cmp.Or(value, "true"))
		if err != nil || !slices.Contains(optionalComponents(), name) {
			return fmt.Errorf("--component %q must be one of %s, with =false to remove it", setting, strings.Join(optionalComponents(), ", "))
		}
		o.SetComponent(name, isWanted)
	}
	for _, name := range []string{manifests.ProtectData, manifests.Notify, manifests.HostNetwork} {
		if isWanted, _ := given.GetBool(name); given.Changed(name) {
			o.SetComponent(name, isWanted)
		}
	}
	for _, mode := range f.modes {
		if err := o.Modes.Set(mode); err != nil {
			return fmt.Errorf("--mode: %w", err)
		}
	}
	for _, name := range f.pullSecrets {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("--image-pull-secret %q is not the name of a Secret", name)
		}
	}
	if given.Changed("image-pull-secret") {
		o.PullSecrets = f.pullSecrets
	}
	if err := cmp.Or(f.applyIssuer(o, given), f.applyControlPlane(o)); err != nil {
		return err
	}
	file, err := s.config()
	if file.Content != nil {
		o.Config = file
	}
	return err
}

func (f *installFlags) applyIssuer(o *install.Options, given *pflag.FlagSet) (err error) {
	switch {
	case f.certManager && f.caBundle != "":
		return errors.New("--ca-bundle is for a certificate of your own, and not for one from cert-manager")
	case f.certManager:
		o.Issuer = install.ByCertManager
	case f.caBundle != "":
		o.Issuer = install.ByUser
		o.CABundle, err = readAuthorities(f.caBundle)
	case given.Changed("cert-manager"):
		o.Issuer = install.ByFluxguard
	}
	return err
}

func (f *installFlags) applyControlPlane(o *install.Options) error {
	if len(f.controlPlane) == 0 {
		return nil
	}
	o.SetComponent(manifests.NetworkPolicy, true)
	o.ControlPlane = nil
	for _, text := range f.controlPlane {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return fmt.Errorf("--control-plane %q is not a range of addresses, such as 10.0.0.0/28", text)
		}
		o.ControlPlane = append(o.ControlPlane, prefix.Masked())
	}
	return nil
}

// readAuthorities parses a file and encodes it anew, so that a private key in it stays out of the cluster.
func readAuthorities(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--ca-bundle: %w", err)
	}
	authorities, err := cert.ParseCertsPEM(content)
	if err != nil {
		return nil, fmt.Errorf("--ca-bundle %s: %w", path, err)
	}
	return cert.EncodeCertificates(authorities...)
}

// optionsFor lays the flags over the present installation's settings, or under --reset over the defaults.
// It also returns the descriptions of the settings that are kept.
func (f *installFlags) optionsFor(ctx context.Context, s *session, installer *install.Cluster, given *pflag.FlagSet) (install.Options, []string, error) {
	if err := installer.MayInstall(ctx); err != nil {
		return install.Options{}, nil, err
	}
	options, err := installer.PresentOptions(ctx)
	if err != nil && !f.reset {
		return options, nil, err
	}
	present := options.Describe()
	if f.reset {
		options = install.DefaultOptions()
	}
	options.SetComponent(manifests.OnCall, installer.HasFluxNamespace(ctx))
	if err := f.applyTo(&options, s, given); err != nil {
		return options, nil, err
	}
	if err := cmp.Or(installer.Certify(ctx, &options), installer.FitNetwork(ctx, &options, len(f.controlPlane) == 0)); err != nil {
		return options, nil, err
	}
	wanted := options.Describe()
	kept := slices.DeleteFunc(present, func(setting string) bool {
		isUndone := !slices.Contains(wanted, setting)
		if isUndone && f.reset {
			s.warn("this undoes a setting of the present installation: %s", setting)
		}
		return isUndone
	})
	options.User, _ = installer.User(ctx) // The history then does not say who it was.
	options.Image, err = f.pinned(ctx, s, options.Image)
	return options, kept, err
}

// pinned adds the digest to an image of the user's own.
func (f *installFlags) pinned(ctx context.Context, s *session, image string) (string, error) {
	if f.image == "" && strings.HasPrefix(image, manifests.Repository+":") {
		warnOfUnreleased(s)
		return image, nil
	}
	pinned, err := install.PinImage(ctx, image)
	if f.image == "" && errors.Is(err, errdef.ErrNotFound) {
		return "", fmt.Errorf("nothing was installed: the present installation pulls from your own repository, which lacks %s. Push it there, or pass --image", image)
	} else if err != nil {
		s.warn("cannot ask the registry for the digest of %s, so a node that has pulled that tag before keeps its copy: %s", image, verb.Describe(err))
	}
	return cmp.Or(pinned, image), nil
}

func warnOfUnreleased(s *session) {
	if strings.ContainsAny(version.String(), "-+") {
		s.warn("%s is no release, so its image may not exist: push one with `make image` and pass --image", version.String())
	}
}
