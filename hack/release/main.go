// Release packs built binaries into what a release publishes. `make dist` and `make image` run it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// release is one version, built for some platforms.
type release struct {
	version   string
	platforms []platform
	// builds has a directory OS_ARCH of binaries for each platform.
	builds string
	// license is the path of the LICENSE file.
	license string
}

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "_" + p.arch }

func (p platform) executable(name string) string {
	if p.os == "windows" {
		return name + ".exe"
	}
	return name
}

func (r release) binary(p platform, name string) string {
	return filepath.Join(r.builds, p.String(), p.executable(name))
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	var r release
	flags := flag.NewFlagSet("release", flag.ContinueOnError)
	flags.StringVar(&r.version, "version", "", "version of the release, such as v1.2.3")
	flags.StringVar(&r.builds, "builds", "dist/build", "directory with the binaries under OS_ARCH/")
	flags.StringVar(&r.license, "license", "LICENSE", "licence file to include")
	platforms := flags.String("platforms", "", "OS/ARCH pairs, separated by spaces")
	dist := flags.String("dist", "", "write the archives, the krew manifest and install.yaml to this directory")
	repository := flags.String("push", "", "push the image to this repository")
	if err := flags.Parse(args); err != nil {
		return err
	}

	if _, err := semver.StrictNewVersion(strings.TrimPrefix(r.version, "v")); err != nil || !strings.HasPrefix(r.version, "v") {
		return fmt.Errorf("version %q is not of the form v1.2.3", r.version)
	}
	for pair := range strings.FieldsSeq(*platforms) {
		goos, goarch, ok := strings.Cut(pair, "/")
		if !ok {
			return fmt.Errorf("platform %q is not of the form linux/amd64", pair)
		}
		r.platforms = append(r.platforms, platform{goos, goarch})
	}

	switch {
	case len(r.platforms) == 0:
		return errors.New("-platforms is empty")
	case (*dist == "") == (*repository == ""):
		return errors.New("give either -dist or -push")
	case *dist != "":
		return r.writeDist(*dist)
	}
	pushed, err := r.pushImage(ctx, *repository)
	if err == nil {
		fmt.Println(pushed)
	}
	return err
}
