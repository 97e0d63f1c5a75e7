package main

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"

	"{{name}}.plugin/brant"
)

// A chunk is one event of the gateway's stream.
type chunk struct {
	Choices []struct {
		Delta        delta
		FinishReason string `json:"finish_reason"`
	}
	Usage *struct {
		PromptTokens     uint64 `json:"prompt_tokens"`
		CompletionTokens uint64 `json:"completion_tokens"`
	}
	Error *struct{ Message string }
}

type delta struct {
	Content   string
	ToolCalls []struct {
		Index    int
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

// A draft is a reply in the making.
type draft struct {
	text  strings.Builder
	calls []part
	// places has the place in calls of each of the gateway's indices.
	places map[int]int
	// reason is empty until the gateway has said why the model stopped.
	reason string
	usage  brant.Object
}

func readReply(call *brant.Call, body io.Reader) (any, error) {
	reply := draft{places: map[int]int{}}
	lines := bufio.NewReader(body)
	for {
		// What is left of a line at the end of the body was cut short.
		line, err := lines.ReadString('\n')
		if err == io.EOF {
			return reply.result()
		}
		if err != nil {
			return nil, err
		}
		data, isData := strings.CutPrefix(line, "data:")
		if !isData {
			continue
		}
		if strings.TrimSpace(data) == "[DONE]" {
			return reply.result()
		}
		if err := reply.take(call, data); err != nil {
			return nil, err
		}
	}
}

func (reply *draft) take(call *brant.Call, data string) error {
	var event chunk
	if err := json.Unmarshal([]byte(data), &event); err != nil {
		return brant.Errorf("other", "cannot read the gateway's answer: %v", err)
	}
	if event.Error != nil {
		return brant.Errorf("transient", "the gateway reported an error: %s", event.Error.Message)
	}
	if event.Usage != nil {
		reply.usage = brant.Object{"input_tokens": event.Usage.PromptTokens, "output_tokens": event.Usage.CompletionTokens}
	}
	if len(event.Choices) == 0 {
		return nil
	}
	choice := event.Choices[0]
	if choice.FinishReason != "" {
		reply.reason = choice.FinishReason
	}
	reply.add(choice.Delta)
	if choice.Delta.Content == "" {
		return call.Emit(brant.Object{"type": "working"})
	}
	return call.Emit(brant.Object{"type": "text", "text": choice.Delta.Content})
}

func (reply *draft) add(more delta) {
	reply.text.WriteString(more.Content)
	for _, piece := range more.ToolCalls {
		place, isKnown := reply.places[piece.Index]
		if !isKnown {
			place = len(reply.calls)
			reply.places[piece.Index] = place
			reply.calls = append(reply.calls, part{Type: "tool_call", ID: piece.ID, Name: piece.Function.Name})
		}
		reply.calls[place].Arguments += piece.Function.Arguments
	}
}

func (reply *draft) result() (any, error) {
	finish := "stop"
	switch reply.reason {
	case "":
		return nil, brant.Errorf("transient", "the answer ended early")
	case "length":
		finish = "length"
	case "content_filter":
		finish = "refusal"
	}
	parts := []part{}
	if reply.text.Len() > 0 {
		parts = append(parts, part{Type: "text", Text: reply.text.String()})
	}
	for _, call := range reply.calls {
		// A call that takes no arguments streams none.
		if call.Arguments == "" && finish == "stop" {
			call.Arguments = "{}"
		}
		parts = append(parts, call)
	}
	return brant.Object{"parts": parts, "finish": finish, "usage": reply.usage}, nil
}
