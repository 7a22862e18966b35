package past

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/prompt"
	"github.com/quire/quire/door"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// This file says in words how the part of two requests that precedes their histories differs.

// shape is that part.
type shape struct {
	origin messages.Origin
	format string
	// ownSystem is the session's own system prompt, if it has one.
	ownSystem string
	sources   ledger.Sources
}

func (s shape) isOfFormat1() bool { return s.sources[ledger.ModelSource].Digest == 0 }

// text returns the system prompt, but for System rows.
func (s shape) text() (prompt.Text, error) {
	added, err := decode[ledger.Additions](s.sources[ledger.SetupSource])
	return prompt.Text{Base: cmp.Or(s.ownSystem, string(s.sources[ledger.SystemSource].Content)), Added: added.Instructions}, err
}

// difference names the first thing that differs, in the order in which providers read a request, or nothing.
func difference(was, now shape) (string, error) {
	if was.origin != now.origin {
		return fmt.Sprintf("the model was %s/%s, and is %s/%s", was.origin.Provider, was.origin.Model, now.origin.Provider, now.origin.Model), nil
	}
	if was.isOfFormat1() {
		return encoderDifference(was, now), nil
	}
	tools, badTools := toolsDifference(was.sources[ledger.ToolsSource], now.sources[ledger.ToolsSource])
	system, badSystem := systemDifference(was, now)
	settings := settingsDifference(was.sources[ledger.ModelSource], now.sources[ledger.ModelSource])
	return cmp.Or(tools, system, settings, encoderDifference(was, now)), cmp.Or(badTools, badSystem)
}

func encoderDifference(was, now shape) string {
	if was.format == now.format {
		return ""
	}
	return fmt.Sprintf("the encoder was %q, and is %q", was.format, now.format)
}

func toolsDifference(was, now ledger.Source) (string, error) {
	if was.Digest == now.Digest {
		return "", nil
	}
	before, badBefore := decode[[]door.Tool](was)
	after, badAfter := decode[[]door.Tool](now)
	if err := cmp.Or(badBefore, badAfter); err != nil {
		return "", err
	}
	// Both are in the order of their names.
	for ; len(before)+len(after) > 0; before, after = before[1:], after[1:] {
		switch {
		case len(after) == 0 || (len(before) > 0 && before[0].Name < after[0].Name):
			return fmt.Sprintf("the tool %q is gone", before[0].Name), nil
		case len(before) == 0 || after[0].Name < before[0].Name:
			return fmt.Sprintf("the tool %q is new", after[0].Name), nil
		case before[0].HeldBack != after[0].HeldBack:
			return fmt.Sprintf("whether the tool %q is held back has changed", after[0].Name), nil
		case before[0].Description != after[0].Description:
			return fmt.Sprintf("the description of the tool %q %s", after[0].Name, textDifference(before[0].Description, after[0].Description)), nil
		case !bytes.Equal(before[0].Schema, after[0].Schema):
			return fmt.Sprintf("the schema of the tool %q %s", after[0].Name, textDifference(string(before[0].Schema), string(after[0].Schema))), nil
		}
	}
	return "", nil
}

func systemDifference(was, now shape) (string, error) {
	if was.ownSystem == now.ownSystem && was.sources.Digests() == now.sources.Digests() {
		return "", nil
	}
	before, badBefore := was.text()
	after, badAfter := now.text()
	if err := cmp.Or(badBefore, badAfter); err != nil || before.String() == after.String() {
		return "", err
	}
	return "the system prompt " + textDifference(before.String(), after.String()), nil
}

// textDifference quotes two texts from a little before where they part.
func textDifference(was, now string) string {
	const before, length = 40, 120
	at := 0
	for at < min(len(was), len(now)) && was[at] == now[at] {
		at++
	}
	from := max(strings.LastIndexByte(was[:at], '\n')+1, fold.WholeRunes(was, max(at-before, 0)))
	quote := func(text string) string {
		rest := text[from:]
		shown := rest[:fold.WholeRunes(rest, length)]
		if from > 0 && text[from-1] != '\n' {
			shown = "…" + shown
		}
		if len(rest) > length {
			shown += "…"
		}
		return shown
	}
	return fmt.Sprintf("differs at line %d: it was %q, and is %q", 1+strings.Count(was[:at], "\n"), quote(was), quote(now))
}

func settingsDifference(was, now ledger.Source) string {
	var before, after map[string]json.RawMessage
	if was.Digest == now.Digest || json.Unmarshal(was.Content, &before) != nil || json.Unmarshal(now.Content, &after) != nil {
		return ""
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range names {
		// Neither of these is in a request.
		if name != "baseURL" && name != "contextWindow" && !bytes.Equal(before[name], after[name]) {
			return fmt.Sprintf("the model's setting %s was %.200s, and is %.200s", name, cmp.Or(string(before[name]), "not set"), cmp.Or(string(after[name]), "not set"))
		}
	}
	return ""
}
