package main

import (
	"encoding/json"
	"strings"

	"{{name}}.plugin/brant"
)

// chatRequest has the fields of `provider/chat` that this provider uses.
type chatRequest struct {
	Model    string
	System   string
	Messages []message
	Tools    []struct {
		Name        string
		Description string
		InputSchema json.RawMessage `json:"input_schema"`
	}
	Options struct {
		Temperature *float64
		MaxTokens   *uint64 `json:"max_tokens"`
	}
}

type message struct {
	Role  string
	Parts []part
}

// A part is text, a tool's call or its output. Other kinds are skipped.
type part struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Content   []part `json:"content,omitempty"`
}

// body is the request as the gateway wants it.
func (request *chatRequest) body() brant.Object {
	messages := []brant.Object{{"role": "system", "content": request.System}}
	for _, message := range request.Messages {
		messages = append(messages, message.entry())
	}
	body := brant.Object{
		"model":          request.Model,
		"messages":       messages,
		"stream":         true,
		"stream_options": brant.Object{"include_usage": true},
	}
	var tools []brant.Object
	for _, tool := range request.Tools {
		function := brant.Object{"name": tool.Name, "description": tool.Description, "parameters": tool.InputSchema}
		tools = append(tools, brant.Object{"type": "function", "function": function})
	}
	if tools != nil {
		body["tools"] = tools
	}
	if request.Options.Temperature != nil {
		body["temperature"] = request.Options.Temperature
	}
	if request.Options.MaxTokens != nil {
		body["max_tokens"] = request.Options.MaxTokens
	}
	return body
}

func (message *message) entry() brant.Object {
	var calls []brant.Object
	for _, part := range message.Parts {
		switch part.Type {
		case "tool_output":
			// Each output comes in a message of its own.
			return brant.Object{"role": "tool", "tool_call_id": part.ID, "content": textOf(part.Content)}
		case "tool_call":
			function := brant.Object{"name": part.Name, "arguments": part.Arguments}
			calls = append(calls, brant.Object{"type": "function", "id": part.ID, "function": function})
		}
	}
	entry := brant.Object{"role": message.Role, "content": textOf(message.Parts)}
	if calls != nil {
		entry["tool_calls"] = calls
	}
	return entry
}

func textOf(parts []part) string {
	var texts []string
	for _, part := range parts {
		if part.Type == "text" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}
