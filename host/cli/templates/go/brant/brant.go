// Package brant speaks the plugin ABI, so that a plugin is one Go function. See Serve.
package brant

// #include "shim.h"
import "C"

import (
	"encoding/json"
	"errors"
	"runtime/cgo"
	"unsafe"
)

var handler Handler

// Serve makes handle the plugin. Call it from init, as a library's main never runs.
func Serve(handle Handler) {
	handler = handle
}

type request struct {
	Instance uint64          `json:"instance"`
	Call     uint64          `json:"call"`
	Params   json.RawMessage `json:"params"`
}

// answer is what a service put into its sink.
type answer struct {
	Result json.RawMessage `json:"result"`
	Error  *Error          `json:"error"`
	blob   []byte
}

//export goServe
func goServe(host *C.brant_host, method, message C.brant_bytes, sink *C.brant_sink) C.int32_t {
	result, err := serve(host, string(copied(method)), copied(message), sink)
	if err == nil && result != nil {
		err = put(sink, "result", result)
	}
	if err == nil {
		return C.BRANT_OK
	}
	failure := &Error{Kind: "other", Message: err.Error()}
	var known *Error
	if errors.As(err, &known) {
		failure.Kind = known.Kind
		failure.RetryAfterMs = known.RetryAfterMs
	}
	if failure.Kind == ErrUnsupported.Kind {
		return C.BRANT_UNSUPPORTED
	}
	// If the host wants no more, the status says enough.
	_ = put(sink, "error", failure)
	return C.BRANT_FAILED
}

func serve(host *C.brant_host, method string, message []byte, sink *C.brant_sink) (result any, err error) {
	// A panic must cost one call, not the host. One in a goroutine of your own is not caught here.
	defer func() {
		if cause := recover(); cause != nil {
			err = Errorf("other", "panicked in `%s`: %v", method, cause)
		}
	}()
	var envelope request
	if err := json.Unmarshal(message, &envelope); err != nil {
		return nil, Errorf("invalid", "malformed request: %v", err)
	}
	return handler(&Call{
		Method:   method,
		Instance: envelope.Instance,
		Params:   envelope.Params,
		Emit:     func(event any) error { return put(sink, "event", event) },
		Service: func(method string, params json.RawMessage, blob []byte) (json.RawMessage, []byte, error) {
			return ask(host, method, request{envelope.Instance, envelope.Call, params}, blob)
		},
	})
}

func put(sink *C.brant_sink, key string, value any) error {
	message, err := json.Marshal(map[string]any{key: value})
	if err != nil {
		return err
	}
	if C.shim_put(sink, start(message), C.size_t(len(message))) != 0 {
		return Errorf("cancelled", "cancelled")
	}
	return nil
}

func ask(host *C.brant_host, method string, envelope request, blob []byte) (json.RawMessage, []byte, error) {
	message, err := json.Marshal(envelope)
	if err != nil {
		return nil, nil, err
	}
	var got answer
	receiver := cgo.NewHandle(&got)
	defer receiver.Delete()
	status := C.shim_ask(host, start([]byte(method)), C.size_t(len(method)), start(message), C.size_t(len(message)),
		start(blob), C.size_t(len(blob)), C.uintptr_t(receiver))
	switch {
	case got.Error != nil:
		return nil, nil, got.Error
	case status != C.BRANT_OK:
		return nil, nil, Errorf("other", "the host does not answer `%s`", method)
	}
	return got.Result, got.blob, nil
}

//export goReceive
func goReceive(receiver C.uintptr_t, message, blob C.brant_bytes) {
	got := cgo.Handle(receiver).Value().(*answer)
	if err := json.Unmarshal(copied(message), got); err != nil {
		got.Error = Errorf("other", "cannot read the host's answer: %v", err)
	}
	got.blob = copied(blob)
}

// copied outlasts the call, which the host's bytes do not.
func copied(bytes C.brant_bytes) []byte {
	return C.GoBytes(unsafe.Pointer(bytes.ptr), C.int(bytes.len))
}

// start lends bytes to C for one call.
func start(bytes []byte) *C.char {
	return (*C.char)(unsafe.Pointer(unsafe.SliceData(bytes)))
}
