// Package version tells which build of fluxguard is running.
package version

import "runtime/debug"

// Dev is the version of a build that neither the Makefile nor the go command could name.
const Dev = "v0.0.0-dev"

// version is set by the linker; see LDFLAGS in the Makefile.
var version string

// String returns the semantic version of this build, with its leading "v".
func String() string {
	if version != "" {
		return version
	}
	// `go install` records the version of the module it built.
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return Dev
}
