package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	choices []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.choices, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.choices, value) {
		return fmt.Errorf("must be one of %s", strings.Join(c.choices, ", "))
	}
	c.value = value
	return nil
}

// reportFormat is a report's -o flag.
type reportFormat struct{ choice }

func (f *reportFormat) addFlag(cmd *cobra.Command) {
	f.choices = []string{"json", "yaml", "wide"}
	cmd.Flags().VarP(f, "output", "o", "Output format")
}

func (f *reportFormat) wide() bool       { return f.value == "wide" }
func (f *reportFormat) structured() bool { return f.value == "json" || f.value == "yaml" }

// encode writes a report as JSON or YAML.
func (f *reportFormat) encode(out io.Writer, report any) error {
	encoded, err := json.MarshalIndent(report, "", "    ")
	encoded = append(encoded, '\n')
	if err == nil && f.value == "yaml" {
		encoded, err = yaml.JSONToYAML(encoded)
	}
	if err == nil {
		_, err = out.Write(encoded)
	}
	return err
}

// report is the JSON of a report. Gaps says what it could not read or judge.
type report[Item any] struct {
	Items []Item   `json:"items"`
	Gaps  []string `json:"gaps,omitempty"`
}

// table is the rows of a report. The first row has the headings.
type table [][]string

// showIf drops the columns with some headings, unless isShown is true.
func (t table) showIf(isShown bool, headings ...string) table {
	for _, heading := range headings {
		if column := slices.Index(t[0], heading); !isShown {
			for i, row := range t {
				t[i] = slices.Delete(row, column, column+1)
			}
		}
	}
	return t
}

// shortName returns kind/name, for a table that has the namespace in a column of its own.
func shortName(id objmeta.ID) string { return strings.ToLower(id.Kind) + "/" + id.Name }

// printTable aligns rows as kubectl does. An empty cell reads <none>.
func printTable(out io.Writer, rows table) error {
	writer := printers.GetNewTabWriter(out)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(text.Line(cell), "<none>")
		}
		fmt.Fprintln(writer, strings.Join(row, "\t"))
	}
	return writer.Flush()
}

func age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(time.Since(since))
}

func expiry(at time.Time) string {
	switch {
	case at.IsZero():
		return "never"
	case time.Now().After(at):
		return "expired"
	}
	return "in " + duration.HumanDuration(time.Until(at))
}

// wipeLine clears the line of a terminal that has a counter.
const wipeLine = "\r\x1b[K"

// progress returns a counter that is drawn on a terminal, and wiped when full.
func (s *session) progress(activity string) func(done, total int) {
	if s.hidesProgress || !printers.IsTerminal(s.ErrOut) {
		return nil
	}
	return func(done, total int) {
		fmt.Fprint(s.ErrOut, wipeLine)
		if done < total {
			fmt.Fprintf(s.ErrOut, "%s %d/%d", activity, done, total)
		}
	}
}

// activities is progress for work that has several stages.
func (s *session) activities() parallel.Progress {
	return func(activity string, done, total int) {
		isNextPercent := done%(total/100+1) == 0 || done == total
		if draw := s.progress(text.Line(activity)); draw != nil && isNextPercent {
			draw(done, total)
		}
	}
}
