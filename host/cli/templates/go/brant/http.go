package brant

import (
	"io"
	"strconv"
	"strings"
)

// A Response is an io.Reader of a body that is still arriving. Close it.
type Response struct {
	Handle uint64
	Status int
	// Headers are pairs of a name, in lower case, and a value.
	Headers [][2]string

	call     *Call
	unread   []byte
	hasEnded bool
}

// HTTP sends a request through the host, which an isolated plugin must: it has no network of its own.
func (call *Call) HTTP(method, url string, headers map[string]string, body []byte) (*Response, error) {
	pairs := [][2]string{}
	for name, value := range headers {
		pairs = append(pairs, [2]string{name, value})
	}
	response := &Response{call: call}
	if _, err := call.Ask("http/open", Object{"method": method, "url": url, "headers": pairs}, body, response); err != nil {
		return nil, err
	}
	return response, nil
}

func (response *Response) Read(buffer []byte) (int, error) {
	if len(response.unread) == 0 && !response.hasEnded {
		more, err := response.call.Ask("http/read", Object{"handle": response.Handle}, nil, nil)
		if err != nil {
			return 0, err
		}
		response.unread = more
		response.hasEnded = len(more) == 0
	}
	if response.hasEnded {
		return 0, io.EOF
	}
	count := copy(buffer, response.unread)
	response.unread = response.unread[count:]
	return count, nil
}

// Close gives up the rest of the body.
func (response *Response) Close() error {
	_, err := response.call.Ask("http/close", Object{"handle": response.Handle, "drain": true}, nil, nil)
	return err
}

// Failure is nil for a success, and else the error that the status and the body stand for.
func (response *Response) Failure() error {
	status := response.Status
	if status >= 200 && status < 300 {
		return nil
	}
	// The status says enough if the body breaks off.
	body, _ := io.ReadAll(io.LimitReader(response, 1000))
	failure := Errorf("invalid", "HTTP %d: %s", status, body)
	switch {
	case status == 401 || status == 403:
		failure.Kind = "auth"
	case status == 402:
		failure.Kind = "credits"
	case status == 404:
		failure.Kind = "not_found"
	case status == 429:
		failure.Kind = "rate_limit"
	case status == 413 || strings.Contains(string(body), "context_length_exceeded"):
		failure.Kind = "context_length"
	case status == 408 || status >= 500:
		failure.Kind = "transient"
	}
	for _, header := range response.Headers {
		if seconds, err := strconv.ParseUint(header[1], 10, 32); header[0] == "retry-after" && err == nil {
			failure.RetryAfterMs = seconds * 1000
		}
	}
	return failure
}
