package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/version"
	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// DefaultOptions enforce every rule, with the image of this plugin's release.
func DefaultOptions() Options {
	o := Options{Modes: config.Modes{}, Config: config.Builtin()}
	o.Image = manifests.Image(manifests.Repository, version.String())
	return o
}

// SetComponent adds a component, or removes it together with the webhook's flags that belong to it.
func (o *Options) SetComponent(name string, isWanted bool) {
	if name == manifests.ProtectData {
		name, isWanted = manifests.NoProtectData, !isWanted
	}
	o.Components = slices.DeleteFunc(o.Components, func(other string) bool { return other == name })
	if isWanted {
		o.Components = append(o.Components, name)
	} else {
		o.Args = slices.DeleteFunc(o.Args, func(arg string) bool { return componentOf(nameOf(arg)) == name })
	}
}

// Settings says which guards the options enforce.
func (o Options) Settings() config.Settings {
	return config.Settings{
		Modes:        o.Modes,
		ProtectData:  !slices.Contains(o.Components, manifests.NoProtectData),
		SeesReleases: !slices.Contains(o.Components, manifests.NoReleaseRule),
	}
}

// withModes returns the options of the manifests, with the component and the arguments that express Modes.
func (o Options) withModes() manifests.Options {
	built, usual := o.Options, config.Enforce
	built.Components, built.Args = slices.Clone(o.Components), slices.Clone(o.Args)
	if !o.Modes.EnforcesAny() { // An outage must then block nothing either.
		built.Components, usual = append(built.Components, manifests.Warn), config.Warn
	}
	if !slices.ContainsFunc(guard.Rules(), func(rule guard.Rule) bool { return o.Modes.Of(rule) != config.Off }) {
		built.Args, usual = append(built.Args, "--mode=off"), config.Off
	}
	for _, rule := range guard.Rules() {
		if mode := o.Modes.Of(rule); mode != usual {
			built.Args = append(built.Args, fmt.Sprintf("--mode=%s=%s", rule, mode))
		}
	}
	return built
}

// Describe names each setting that is not the default, as install's flag for it.
func (o Options) Describe() []string {
	var flags []string
	if !strings.HasPrefix(o.Image, manifests.Repository+":") {
		image, _, _ := strings.Cut(o.Image, "@")
		flags = append(flags, "--image "+image)
	}
	for _, rule := range guard.Rules() {
		if mode := o.Modes.Of(rule); mode != config.Enforce {
			flags = append(flags, fmt.Sprintf("--mode %s=%s", rule, mode))
		}
	}
	for _, name := range slices.Sorted(slices.Values(o.Components)) {
		if name != manifests.OnCall { // install adds that by itself.
			flags = append(flags, "--component "+name)
		}
	}
	for _, name := range o.PullSecrets {
		flags = append(flags, "--image-pull-secret "+name)
	}
	switch o.Issuer {
	case ByUser:
		flags = append(flags, "--ca-bundle")
	case ByFluxguard:
		flags = append(flags, "--cert-manager=false")
	}
	if o.Config.Content != nil {
		flags = append(flags, "--config")
	}
	for _, arg := range o.Args {
		flags = append(flags, "the webhook's "+arg)
	}
	return flags
}
