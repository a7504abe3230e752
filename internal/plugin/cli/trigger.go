package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/fluxguard/fluxguard/internal/diff/watch/alert"
	"github.com/fluxguard/fluxguard/internal/diff/watch/trigger"
	"github.com/fluxguard/fluxguard/internal/notify"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
)

// triggerFlags say when a report runs, and where a long run reports to.
type triggerFlags struct {
	names          []string
	interval       time.Duration
	events         bool
	metricsAddress string
	notifyAddress  string
}

func (f *triggerFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.names, "trigger", []string{"oneoff"}, "When to check: oneoff, interval or resource; repeat it or use commas to combine them")
	flags.DurationVar(&f.interval, "interval", 10*time.Minute, "Time between the passes of the interval trigger")
	flags.BoolVar(&f.events, "events", false, "In a long run, record what appears and clears as Events")
	flags.StringVar(&f.metricsAddress, "metrics-address", "", "In a long run, serve /metrics, /healthz and /readyz at this HOST:PORT")
	flags.StringVar(&f.notifyAddress, "notify-address", "", "In a long run, send what appears and clears to Flux's notification-controller at this `URL`")
}

// plan refuses the flags that the chosen triggers would ignore.
func (f *triggerFlags) plan(cmd *cobra.Command, format *reportFormat) (trigger.Plan, error) {
	plan, err := trigger.Parse(f.names, f.interval)
	reportsElsewhere := f.events || f.metricsAddress != ""
	switch {
	case err != nil:
	case cmd.Flags().Changed("interval") && !plan.Ticks():
		err = errors.New("--interval needs --trigger interval")
	case !plan.Continuous() && reportsElsewhere:
		err = errors.New("--events and --metrics-address need a long run: add --trigger interval, or use --trigger resource without oneoff")
	case !plan.Continuous() && f.notifyAddress != "":
		err = errors.New("--notify-address needs a long run: add --trigger interval, or use --trigger resource without oneoff")
	case f.notifyAddress != "" && !isHTTPURL(f.notifyAddress):
		err = fmt.Errorf("--notify-address %q is not a URL such as http://notification-controller.flux-system.svc/", f.notifyAddress)
	case plan.Continuous() && format.value == "yaml":
		err = errors.New("a long run prints lines: use -o json")
	}
	return plan, err
}

func isHTTPURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// triggered is a run that its flags have been resolved for.
type triggered struct {
	*triggerFlags
	cluster  *cluster
	name     string
	plan     trigger.Plan
	resource *trigger.Resource
	json     bool
}

func (f *triggerFlags) connect(s *session, cmd *cobra.Command, format *reportFormat) (*triggered, error) {
	plan, err := f.plan(cmd, format)
	if err != nil {
		return nil, err
	}
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	return &triggered{f, c, cmd.Name(), plan, trigger.NewResource(c.Client.Dynamic), format.structured()}, nil
}

// runLong prints what appears and clears, until ctx ends.
func runLong[Finding any](ctx context.Context, t *triggered, check alert.Check[Finding]) error {
	var tracker alert.Tracker[Finding]
	if t.events {
		tracker.Events = alert.NewEvents(ctx, t.cluster.Clientset.CoreV1(), "fluxguard-"+t.name)
	}
	if t.notifyAddress != "" {
		sender := &notify.Sender{Address: t.notifyAddress, Component: "fluxguard-" + t.name, Mapper: t.cluster.Mapper}
		tracker.Notifications = alert.NewNotifications(ctx, sender, func(event notify.Event, err error) {
			t.cluster.tell("error: a notification about %s was dropped: %s", event.Object, verb.Describe(err))
		})
	}
	if t.metricsAddress != "" {
		tracker.Metrics = alert.NewMetrics(t.name)
		address, err := tracker.Metrics.Serve(ctx, t.metricsAddress)
		if err != nil {
			return err
		}
		t.cluster.tell("Serving metrics at http://%s/metrics", address)
	}
	apiServer := &trigger.Pinger{Client: t.cluster.Clientset.Discovery().RESTClient()}
	checkIfAnswered := func(ctx context.Context, scope trigger.Scope) ([]alert.Alert[Finding], error) {
		if err := apiServer.Ping(ctx); err != nil {
			return nil, err
		}
		return check(ctx, scope)
	}
	first, wasAway := true, false
	return tracker.Run(ctx, t.plan.Trigger(t.resource.Fire), checkIfAnswered, func(pass alert.Pass[Finding]) {
		isAway := errors.Is(pass.Err, trigger.ErrAway)
		if wasAway && !isAway {
			t.cluster.tell("The API server answers again.")
		}
		wasAway = isAway
		printAlerts(t, "cleared", pass.Cleared)
		printAlerts(t, "appeared", pass.Appeared)
		if pass.Err != nil {
			t.cluster.tell("error: %s; trying again", verb.Describe(pass.Err))
		} else if first {
			first = false
			t.cluster.tell("First pass done. From here on, only what appears or clears is printed.")
		}
	})
}

func printAlerts[Finding any](t *triggered, event string, alerts []alert.Alert[Finding]) {
	now := time.Now().UTC().Format(time.RFC3339)
	for _, a := range alerts {
		switch {
		case t.json:
			line, _ := json.Marshal(struct { // A finding has only values that JSON can encode.
				Time    string  `json:"time"`
				Event   string  `json:"event"`
				Reason  string  `json:"reason"`
				Finding Finding `json:"finding"`
			}{now, event, a.Reason, a.Finding})
			fmt.Fprintf(t.cluster.Out, "%s\n", line)
		case event == "cleared":
			t.cluster.say("%s cleared  %s", now, a.Name)
		default:
			t.cluster.say("%s appeared %s", now, a.Message())
		}
	}
}
