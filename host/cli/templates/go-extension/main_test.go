package main

import (
	"encoding/json"
	"testing"

	"{{name}}.plugin/brant"
)

func TestCountsWords(t *testing.T) {
	params := `{"name": "count_words", "arguments": {"text": "to be or not to be"}}`
	result, err := handle(&brant.Call{Method: "tools/call", Params: []byte(params)})
	got, _ := json.Marshal(result)
	if want := `{"content":[{"text":"6 words","type":"text"}]}`; err != nil || string(got) != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}
