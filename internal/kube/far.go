package kube

import (
	"net/http"

	"k8s.io/client-go/rest"
)

const (
	// farInFlight is about what the API server queues for one user by default: 50 requests in each of 6 queues.
	farInFlight = 300
	// These bound the memory of a list. Each page is a round trip.
	farPage         = 2_500
	farWorkloadPage = 8_000
	farMetadataPage = 20_000
)

// NewFar is [New] for a person's command, which may be far from the cluster. It spends requests and memory to
// save round trips. It changes config, so that every client which is made from that heeds [Client.Snapshot].
func NewFar(config *rest.Config, mapper Mapper) (*Client, error) {
	shared := &reads[read, *answer]{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return snapshotTransport{next, shared} })
	c, err := New(config, mapper)
	if err != nil {
		return nil, err
	}
	c.isFar = true
	return c, nil
}

// InFlight is how many independent reads to send together. A client that is near the API server sends one at a time.
func (c *Client) InFlight() int {
	if c.isFar {
		return farInFlight
	}
	return 1
}

// pageSize returns 0 for one response with all objects.
func (c *Client) pageSize(q Query, far int64) int64 {
	switch {
	case q.Whole:
		return 0
	case c.isFar:
		return far
	}
	return nearPage
}
