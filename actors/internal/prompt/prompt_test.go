package prompt

import (
	"testing"

	"github.com/quire/quire/door"
)

func TestEqualPromptsAndToolSetsShareTheirBytes(t *testing.T) {
	model, err := new(Models).Add(door.Model{Provider: door.Ollama, Name: "m", BaseURL: "http://127.0.0.1:1"})
	if err != nil {
		t.Fatal(err)
	}
	promptOf := func(added string, names ...string) *Prompt {
		var tools []door.Tool
		for _, name := range names {
			tools = append(tools, door.Tool{Name: name})
		}
		prompt, err := model.Prompt(Text{Base: "Base.", Added: added}, NewToolSet(tools))
		if err != nil {
			t.Fatal(err)
		}
		return prompt
	}
	first := promptOf("A.", "x", "y")
	if promptOf("A.", "y", "x") != first {
		t.Error("an equal prompt was encoded again")
	}
	if other := promptOf("B.", "x", "y"); other.tools != first.tools || other.system == first.system || other.digest == first.digest {
		t.Error("another text must share the tools, and nothing else")
	}
	if other := promptOf("A.", "xy"); other.system != first.system || other.tools == first.tools || other.digest == first.digest {
		t.Error("other tools must share the text, and nothing else")
	}
}
