package chartrepo

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// answerTimeout is for the connection, the handshake and the response's header each.
	answerTimeout   = 10 * time.Second
	downloadTimeout = 2 * time.Minute
)

// TLS has the PEM of a source's certSecretRef.
type TLS struct{ CA, Certificate, Key string }

// UnreachableError is a host that gave no answer. It is not asked again.
type UnreachableError struct {
	Host string
	Err  error
}

func (e *UnreachableError) Error() string { return e.Err.Error() }

// hosts remembers those that are unreachable, so that each costs one time-out.
type hosts struct{ unreachable sync.Map }

// hostKey has the certificates too: a handshake that fails with some may succeed with others.
type hostKey struct {
	host string
	tls  TLS
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (h *hosts) client(certificates TLS) (*http.Client, error) {
	config, err := certificates.config()
	if err != nil {
		return nil, fmt.Errorf("certSecretRef: %w", err)
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: answerTimeout}).DialContext, TLSClientConfig: config,
		TLSHandshakeTimeout: answerTimeout, ResponseHeaderTimeout: answerTimeout, IdleConnTimeout: answerTimeout,
	}
	return &http.Client{Timeout: downloadTimeout, Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
		key := hostKey{request.URL.Host, certificates}
		if earlier, found := h.unreachable.Load(key); found {
			return nil, earlier.(*UnreachableError)
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			first, _ := h.unreachable.LoadOrStore(key, &UnreachableError{key.host, err})
			return nil, first.(*UnreachableError)
		}
		return response, nil
	})}, nil
}

func (t TLS) config() (config *tls.Config, err error) {
	config = &tls.Config{}
	if t.CA != "" {
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			return nil, err
		}
		config.RootCAs.AppendCertsFromPEM([]byte(t.CA))
	}
	if t.Certificate != "" {
		config.Certificates = make([]tls.Certificate, 1)
		config.Certificates[0], err = tls.X509KeyPair([]byte(t.Certificate), []byte(t.Key))
	}
	return config, err
}
