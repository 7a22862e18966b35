package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
)

func FuzzDeferredTools(f *testing.F) {
	for _, seed := range []string{
		`[{"name":"ask","description":"Ask <b>.","inputSchema":{"type":"object","properties":{"n":{"maximum":1e400}}}}]`,
		"\ufeff// tools\n[{\"name\": \"a\", /* none */ \"inputSchema\": null,},\n]",
		`[{"name":"a","parameters":{}}]`, `[{"name":7},null]`, "[\n{\"name\":\n", "\xff\xfe[\x00]\x00", "/*",
	} {
		f.Add([]byte(seed))
	}
	name := filepath.Join(f.TempDir(), "tools.json")
	read := func(t *testing.T, content []byte) ([]actors.Tool, error) {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return readDeferredTools(name)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		tools, err := read(t, content)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "--deferred-tools "+name+": ") {
				t.Fatalf("the error does not name the flag and the file: %v", err)
			}
			return
		}
		var items []string
		for _, tool := range tools {
			if tool.Name == "" || !tool.Deferred {
				t.Fatalf("got %+v", tool)
			}
			quotedName, _ := json.Marshal(tool.Name)
			description, _ := json.Marshal(tool.Description)
			item := `{"name":` + string(quotedName) + `,"description":` + string(description)
			if tool.Schema != nil {
				item += `,"inputSchema":` + string(tool.Schema)
			}
			items = append(items, item+"}")
		}
		again, err := read(t, []byte("["+strings.Join(items, ",")+"]"))
		if err != nil || !reflect.DeepEqual(again, tools) {
			t.Fatalf("%+v came back as %+v, %v", tools, again, err)
		}
	})
}
