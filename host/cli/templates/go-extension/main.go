// An extension with one tool. It keeps no state, so calls may run side by side and there is nothing to cancel.
package main

// This has Go compile manifest.c.

import "C"

import (
	"fmt"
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
	case "tools/list":
		return brant.Object{"tools": []brant.Object{countWords}}, nil
	case "tools/call":
		return callTool(call)
	}
	return nil, brant.ErrUnsupported
}

var countWords = brant.Object{
	"name":        "count_words",
	"description": "Counts the words in a text.",
	"inputSchema": brant.Object{
		"type":       "object",
		"properties": brant.Object{"text": brant.Object{"type": "string"}},
		"required":   []string{"text"},
	},
	"annotations": brant.Object{"readOnlyHint": true},
}

func callTool(call *brant.Call) (any, error) {
	var params struct {
		Name      string
		Arguments struct{ Text *string }
	}
	if err := call.Decode(&params); err != nil {
		return nil, err
	}
	if params.Name != "count_words" {
		return nil, brant.Errorf("not_found", "there is no tool %q", params.Name)
	}
	// An error goes to the model, so say how it can correct its call.
	if params.Arguments.Text == nil {
		return nil, brant.Errorf("invalid", "give `text`, a string")
	}
	count := fmt.Sprintf("%d words", len(strings.Fields(*params.Arguments.Text)))
	return brant.Object{"content": []brant.Object{{"type": "text", "text": count}}}, nil
}
