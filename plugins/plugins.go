// Package plugins embeds the files through which krew and kubectl know the plugin.
package plugins

import _ "embed" // for go:embed

// CompleterName is the program that kubectl looks for on PATH to complete the plugin's arguments.
const CompleterName = "kubectl_complete-fluxguard"

// Completer is that program, a shell script.
//
//go:embed kubectl_complete-fluxguard
var Completer string

// Krew is the krew manifest before a release fills in its version and checksums.
//
//go:embed krew.yaml
var Krew string
