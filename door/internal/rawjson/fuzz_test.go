package rawjson

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// tree reads a value as encoding/json would.
func tree(s *Scanner, depth int) any {
	switch first := s.Peek(); {
	case first == '{' && depth > 0:
		object := map[string]any{}
		for key := range s.Members {
			object[Text(key)] = tree(s, depth-1)
		}
		return object
	case first == '[' && depth > 0:
		list := []any{}
		for range s.Elements {
			list = append(list, tree(s, depth-1))
		}
		return list
	case first == '"':
		return Text(s.Escaped())
	}
	var skipped any
	_ = json.Unmarshal(s.Value(), &skipped) // the comparison shows a failure
	return skipped
}

func FuzzScanner(f *testing.F) {
	f.Add([]byte(` {"a\"":[1,-2.5E+3,null,true,{"b":["]\\",{"c":"\ud83e\udd80\ud83e"}]}],"":{}} `))
	f.Add([]byte(`{"a":[1,}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := Scan(data)
		got := tree(&s, 3)
		var want any
		if json.Unmarshal(data, &want) == nil && (!s.Done() || !reflect.DeepEqual(got, want)) {
			t.Fatalf("got %#v (done: %t), want %#v", got, s.Done(), want)
		}
	})
}

func FuzzText(f *testing.F) {
	f.Add("plain text, \"quoted\"\\\n\x00\x7f é🦀", uint8(26))
	f.Add(`\ud83e\udd80\ud83e\u00`+"\xf0\x9f", uint8(6))
	f.Fuzz(func(t *testing.T, text string, at uint8) {
		var back string
		quoted, valid := Quote(text), strings.ToValidUTF8(text, "\uFFFD")
		if err := json.Unmarshal([]byte(quoted), &back); err != nil || back != valid || Text([]byte(quoted[1:len(quoted)-1])) != valid {
			t.Fatalf("%s reads back as %q, %v", quoted, back, err)
		}

		cut := min(int(at), len(text))
		decoded, rest := AppendText(nil, []byte(text[:cut]), true)
		if !utf8.Valid(decoded) {
			t.Fatalf("the first piece gives %q", decoded)
		}
		decoded, _ = AppendText(decoded, append(rest, text[cut:]...), false)
		// Each piece of a stream is a JSON string of its own, so only a character can be cut, and never an escape.
		whole := json.Valid([]byte(`"`+text[:cut]+`"`)) && json.Unmarshal([]byte(`"`+text+`"`), &back) == nil
		if !utf8.Valid(decoded) || whole && string(decoded) != back {
			t.Fatalf("two pieces give %q, want %q", decoded, back)
		}
	})
}
