// A provider for a gateway that speaks Chat Completions: streamed text and tools, without images.
//
// The host lends its HTTP client, and does the retrying, the time-outs and the compaction. A cancelled call ends by
// itself, as the service that it waits in fails.
package main

// This has Go compile manifest.c.

import "C"

import (
	"encoding/json"
	"strings"

	"{{name}}.plugin/brant"
)

func init() {
	brant.Serve(handle)
}

// A library needs one, and never runs it.
func main() {}

func handle(call *brant.Call) (any, error) {
	switch call.Method {
	case "open", "close", "cancel":
		return nil, nil
	case "provider/chat":
		return chat(call)
	}
	return nil, brant.ErrUnsupported
}

func chat(call *brant.Call) (any, error) {
	var request chatRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	body, err := json.Marshal(request.body())
	if err != nil {
		return nil, err
	}
	response, err := post(call, body)
	if err != nil {
		return nil, err
	}
	defer response.Close()
	if err := response.Failure(); err != nil {
		return nil, err
	}
	return readReply(call, response)
}

// post is the place for your own authentication.
func post(call *brant.Call, body []byte) (*brant.Response, error) {
	address, err := call.Setting("{{NAME}}_HOST")
	if err != nil {
		return nil, err
	}
	key, err := call.Secret("{{NAME}}_API_KEY")
	if err != nil {
		return nil, err
	}
	if address == "" || key == "" {
		return nil, brant.Errorf("auth", "set {{NAME}}_HOST and {{NAME}}_API_KEY")
	}
	for _, ending := range []string{"/", "/chat/completions", "/v1"} {
		address = strings.TrimSuffix(address, ending)
	}
	headers := map[string]string{"content-type": "application/json", "authorization": "Bearer " + key}
	return call.HTTP("POST", address+"/v1/chat/completions", headers, body)
}
