package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/client-go/util/cert"
)

const (
	clients = 16
	// burstTime is short, so that a change in the machine's load meets both sides of a pair.
	burstTime = 500 * time.Millisecond
)

// exchange is a review, where to send it, and what the answer must be.
type exchange struct {
	url    string
	review []byte
	// denial is part of the refusal. Empty means admitted.
	denial string
}

// newReviewClient keeps an HTTP/1.1 connection a client, as the API server does with a Service.
func (c *cluster) newReviewClient() (*http.Client, error) {
	roots, err := cert.NewPoolFromBytes(c.Config.CAData)
	return &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: clients,
	}}, err
}

func (e exchange) post(ctx context.Context, client *http.Client) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(e.review))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// rightAnswer sends the review once, and returns the answer if it has the expected verdict.
func (e exchange) rightAnswer(ctx context.Context, client *http.Client) ([]byte, error) {
	answer, err := e.post(ctx, client)
	if err != nil {
		return nil, err
	}
	var review admissionv1.AdmissionReview
	if json.Unmarshal(answer, &review) == nil && review.Response != nil {
		allowed, result := review.Response.Allowed, review.Response.Result
		refused := !allowed && result != nil && result.Code == http.StatusForbidden && strings.Contains(result.Message, e.denial)
		if e.denial == "" && allowed || e.denial != "" && refused {
			return answer, nil
		}
	}
	return nil, fmt.Errorf("%s gave the wrong verdict: %s", e.url, answer)
}

// traffic is the sum of some bursts.
type traffic struct {
	latencies []time.Duration
	elapsed   time.Duration
}

func (t *traffic) rate() quantity { return perSecond(float64(len(t.latencies)) / t.elapsed.Seconds()) }
func (t *traffic) p99() quantity  { return milliseconds(percentile(t.latencies, 99)) }

// burst has each client send the review again as soon as it has the answer, which must be right.
func (t *traffic) burst(ctx context.Context, client *http.Client, e exchange) error {
	want, err := e.rightAnswer(ctx, client)
	if err != nil {
		return err
	}
	latencies := make([][]time.Duration, clients)
	var group errgroup.Group
	started := time.Now()
	for i := range clients {
		group.Go(func() error {
			for sent := time.Now(); sent.Sub(started) < burstTime; sent = time.Now() {
				answer, err := e.post(ctx, client)
				if err != nil {
					return err
				}
				if !bytes.Equal(answer, want) {
					return fmt.Errorf("%s changed its answer under load: %s", e.url, answer)
				}
				latencies[i] = append(latencies[i], time.Since(sent))
			}
			return nil
		})
	}
	err = group.Wait()
	t.elapsed += time.Since(started)
	t.latencies = append(t.latencies, slices.Concat(latencies...)...)
	return err
}
