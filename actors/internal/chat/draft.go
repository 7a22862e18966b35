package chat

import (
	"slices"
	"strings"

	"github.com/quire/quire/messages"
)

// draft is what a client has been sent of the reply in progress.
type draft struct {
	client Client
	sent   map[Part]*strings.Builder
	open   []Part
}

func (d *draft) add(part Part, text string) {
	if !slices.Contains(d.open, part) {
		// A page shows reasoning as going on until it is closed.
		if reasoning := (Part{Kind: messages.PartReasoning, Row: part.Row}); slices.Contains(d.open, reasoning) {
			d.client.Close(reasoning)
			d.open = slices.DeleteFunc(d.open, func(open Part) bool { return open == reasoning })
		}
		d.client.Open(part)
		d.open = append(d.open, part)
	}
	if d.sent[part] == nil {
		d.sent[part] = &strings.Builder{}
	}
	if text != "" {
		d.sent[part].WriteString(text)
		d.client.Add(part, text)
	}
}

func (d *draft) close() {
	for _, part := range d.open {
		d.client.Close(part)
	}
	d.open = nil
	clear(d.sent)
}

func (d *draft) discard() error {
	if len(d.sent) == 0 {
		return nil
	}
	d.close()
	return d.client.Discard()
}

// complete sends the rest of a reply. If the row is not what its preview promised, it starts again.
func (d *draft) complete(reply messages.Assistant) error {
	parts, texts := partsOf(reply)
	for part, sent := range d.sent {
		if text, isThere := texts[part]; !isThere || !strings.HasPrefix(text, sent.String()) {
			if err := d.discard(); err != nil {
				return err
			}
			break
		}
	}
	for _, part := range parts {
		if sent := d.sent[part]; sent == nil {
			d.add(part, texts[part])
		} else if rest := texts[part][sent.Len():]; rest != "" {
			d.add(part, rest)
		}
	}
	d.close()
	return nil
}

func partsOf(reply messages.Assistant) (parts []Part, texts map[Part]string) {
	texts = map[Part]string{}
	has := func(part Part, text string) { parts, texts[part] = append(parts, part), text }
	if reply.Reasoning != "" {
		has(Part{Kind: messages.PartReasoning, Row: reply.ID}, reply.Reasoning)
	}
	if reply.Content != "" {
		has(Part{Kind: messages.PartText, Row: reply.ID}, reply.Content)
	}
	for _, call := range reply.ToolCalls {
		has(callPart(reply.ID, call), call.Arguments)
	}
	return parts, texts
}

func callPart(row string, call messages.ToolCall) Part {
	return Part{Kind: messages.PartCall, Row: row, CallID: call.ID, Tool: call.Name}
}
