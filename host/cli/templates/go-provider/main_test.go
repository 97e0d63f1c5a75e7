package main

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"{{name}}.plugin/brant"
)

const hello = `data: {"choices": [{"delta": {"content": "Hello"}}]}` + "\n\n"
const end = `data: {"choices": [{"finish_reason": "stop"}]}` + "\n\n"

func read(stream string) (any, error) {
	return readReply(&brant.Call{Emit: func(any) error { return nil }}, strings.NewReader(stream))
}

func TestReadsTheAnswer(t *testing.T) {
	result, err := read(hello + end)
	got, _ := json.Marshal(result)
	if want := `{"finish":"stop","parts":[{"type":"text","text":"Hello"}],"usage":null}`; err != nil || string(got) != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestAnAnswerThatEndsEarlyIsTransient(t *testing.T) {
	_, err := read(hello)
	var failure *brant.Error
	if !errors.As(err, &failure) || failure.Kind != "transient" {
		t.Errorf("got %v, want a transient error", err)
	}
}
