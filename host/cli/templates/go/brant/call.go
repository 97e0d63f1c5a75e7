package brant

import (
	"encoding/json"
	"fmt"
)

// A Handler answers one call with a result, which is sent as JSON; nil stands for {}. Calls run side by side.
type Handler func(call *Call) (any, error)

// A Call is one request of the host's. It is good until the handler returns. A test fills in its own.
type Call struct {
	Method string
	// Instance tells apart the sessions that one process serves.
	Instance uint64
	Params   json.RawMessage
	// Emit sends an event, from one goroutine at a time. It fails once the call is cancelled.
	Emit func(event any) error
	// Service asks the host, and gives its result and blob. It fails once the call is cancelled.
	Service func(method string, params json.RawMessage, blob []byte) (json.RawMessage, []byte, error)
}

// An Error's kind decides what the host does next. Any other error is of the kind "other".
type Error struct {
	Kind         string `json:"kind"`
	Message      string `json:"message"`
	RetryAfterMs uint64 `json:"retry_after_ms,omitempty"`
}

// ErrUnsupported answers a method that the plugin does not know.
var ErrUnsupported = &Error{Kind: "unsupported", Message: "unsupported"}

// Errorf makes an error of a kind, such as "invalid", "auth", "rate_limit" or "transient".
func Errorf(kind, format string, values ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, values...)}
}

func (e *Error) Error() string {
	return e.Message
}

// Object is a JSON object that needs no type of its own.
type Object = map[string]any

// Decode reads the call's parameters.
func (call *Call) Decode(params any) error {
	if err := json.Unmarshal(call.Params, params); err != nil {
		return Errorf("invalid", "malformed `%s` request: %v", call.Method, err)
	}
	return nil
}

// Ask calls a service of the host, reads its result into result unless that is nil, and gives its blob.
func (call *Call) Ask(method string, params any, blob []byte, result any) ([]byte, error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	answer, blob, err := call.Service(method, encoded, blob)
	if err != nil || result == nil {
		return blob, err
	}
	return blob, json.Unmarshal(answer, result)
}

// Setting gives a setting that the manifest declares; "" if it is not set.
func (call *Call) Setting(name string) (string, error) {
	return call.lookUp("setting/get", name)
}

// Secret gives a secret that the manifest declares; "" if it is not set.
func (call *Call) Secret(name string) (string, error) {
	return call.lookUp("secret/get", name)
}

func (call *Call) lookUp(method, name string) (string, error) {
	var found struct{ Value string }
	_, err := call.Ask(method, Object{"name": name}, nil, &found)
	return found.Value, err
}
