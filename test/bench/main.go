// Command bench measures the programs in bin/ against their targets, and prints a Markdown table.
// A missed target is a row like any other; it fails only when a measurement cannot be trusted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fluxguard/fluxguard/test/sandbox"
)

// sectionTimeout is far more than a section needs on an idle machine.
const sectionTimeout = 20 * time.Minute

type section struct {
	name    string
	measure func(*bench, context.Context) error
	// byNameOnly keeps it out of a full run.
	byNameOnly bool
}

func sections() []section {
	return []section{
		{name: "start", measure: (*bench).start},
		{name: "webhook", measure: (*bench).webhook},
		{name: "writes", measure: (*bench).writes},
		{name: "prune", measure: (*bench).prune},
		{name: "freeze", measure: (*bench).freeze},
		{name: "schedule", measure: (*bench).schedule},
		{name: "advisory", measure: (*bench).advisory},
		{name: "burst", measure: (*bench).burst},
		{name: "many-locks", measure: (*bench).manyLocks},
		{name: "far", measure: (*bench).far},
		{name: "conflicts", measure: (*bench).conflicts},
		{name: "drift", measure: (*bench).drift},
		{name: "drift-many", measure: (*bench).driftOfMany},
		{name: "pull-request", measure: (*bench).pullRequest},
		{name: "pull-request-layouts", measure: (*bench).pullRequestLayouts},
		{name: "reviews", measure: (*bench).reviewsOnly, byNameOnly: true},
		{name: "many-protections", measure: (*bench).manyProtections, byNameOnly: true},
		{name: "drift-large", measure: (*bench).driftLarge, byNameOnly: true},
		{name: "conflicts-large", measure: (*bench).conflictsLarge, byNameOnly: true},
		{name: "pull-request-large", measure: (*bench).pullRequestLarge, byNameOnly: true},
	}
}

// bench is one run.
type bench struct {
	table
	profileDir string
	// sandboxes are those of the current section.
	sandboxes []*sandbox.Sandbox
}

func main() {
	log.SetFlags(log.Ltime)
	b := &bench{}
	flag.StringVar(&b.profileDir, "profile", "", "directory for profiles of the webhook and the API server")
	flag.Parse()
	chosen, err := choose(flag.Args())
	if err == nil {
		err = b.run(chosen)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func choose(names []string) ([]section, error) {
	var chosen []section
	var known []string
	for _, s := range sections() {
		if known = append(known, s.name); slices.Contains(names, s.name) || len(names) == 0 && !s.byNameOnly {
			chosen = append(chosen, s)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no section %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

func (b *bench) run(chosen []section) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	machine, err := describeMachine()
	if err != nil {
		return err
	}
	started := time.Now()
	var errs []error
	for _, s := range chosen {
		if err := b.runSection(ctx, s); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	fmt.Printf("%s\n%s The run took %s.\n", b.markdown(), machine, time.Since(started).Round(time.Second))
	return errors.Join(errs...)
}

func (b *bench) runSection(ctx context.Context, s section) error {
	ctx, cancel := context.WithTimeout(ctx, sectionTimeout)
	defer cancel()
	log.Printf("%s: starting", s.name)
	started := time.Now()
	err := s.measure(b, ctx)
	for _, running := range b.sandboxes {
		err = errors.Join(err, running.Stop())
	}
	b.sandboxes = nil
	log.Printf("%s: took %s", s.name, time.Since(started).Round(time.Second))
	return err
}
