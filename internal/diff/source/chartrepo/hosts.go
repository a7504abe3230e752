package chartrepo

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"
)

const (
	// answerTimeout is for the connection, the handshake and the response's header each.
	answerTimeout   = 10 * time.Second
	downloadTimeout = 2 * time.Minute
	// The wait doubles with each retry, unless the host names one.
	retries    = 4
	firstRetry = 200 * time.Millisecond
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
	patient := &retry.Transport{Base: transport, Policy: func() retry.Policy {
		return &retry.GenericPolicy{Retryable: isPassing, Backoff: retry.DefaultBackoff, MinWait: firstRetry, MaxWait: answerTimeout, MaxRetry: retries}
	}}
	return &http.Client{Timeout: downloadTimeout, Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
		key := hostKey{request.URL.Host, certificates}
		if earlier, found := h.unreachable.Load(key); found {
			return nil, earlier.(*UnreachableError)
		}
		response, err := patient.RoundTrip(request)
		if err != nil {
			first, _ := h.unreachable.LoadOrStore(key, &UnreachableError{key.host, err})
			return nil, first.(*UnreachableError)
		}
		return response, nil
	})}, nil
}

// isPassing reports whether a failure may be over in a moment. A host that is unknown, silent or untrusted will stay so.
func isPassing(response *http.Response, err error) (bool, error) {
	if err == nil {
		return retry.DefaultPredicate(response, nil)
	}
	operation, isOfNetwork := errors.AsType[*net.OpError](err)
	wasDropped := isOfNetwork && !operation.Timeout() && (operation.Op == "read" || operation.Op == "write")
	return wasDropped || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF), nil
}

// maxDownload is twice source-controller's limit on an index, and the most that Helm lets a chart expand to.
const maxDownload = 100 << 20

var errCutShort = errors.New("the download was cut short")

func readDownload(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxDownload+1))
	switch {
	case len(data) > maxDownload:
		return nil, fmt.Errorf("larger than the limit of %d MiB", maxDownload>>20)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errCutShort, err)
	}
	return data, nil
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
