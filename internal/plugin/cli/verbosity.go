package cli

import (
	"log/slog"
	"strconv"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// maxVerbosity stops short of the level that logs bodies, which may be Secrets.
const maxVerbosity = 7

// silenceLibraries leaves one line for each cause: what client-go logs, it also returns.
func silenceLibraries() {
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
	slog.SetDefault(slog.New(slog.DiscardHandler))
}

func addVerbosityFlag(root *cobra.Command) {
	verbosity := root.PersistentFlags().IntP("v", "v", 0, "Log level, up to 7; 6 shows each request")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		if *verbosity <= 0 {
			return nil
		}
		klog.ClearLogger()
		return new(klog.Level).Set(strconv.Itoa(min(*verbosity, maxVerbosity)))
	}
}
