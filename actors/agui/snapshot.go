package agui

import (
	"slices"

	"github.com/quire/quire/messages"
)

// This file replaces a client's messages with those of the log.

// level sends a snapshot, unless the client has only added a message to what the log held.
// A snapshot costs the whole history, and removes the messages that a page has made up itself, such as a greeting.
func (r *run) level() error {
	if r.had.newMessage == "" || r.had.hasAnswers || len(r.rows) > 1 {
		return r.snapshot()
	}
	before, err := r.earlierRows(1)
	if err != nil || len(before) == 0 || r.had.previous.ID == "" {
		return err
	}
	text, _, _ := r.had.previous.content()
	if r.had.previous.ID == before[0].Head().ID && text == messages.Text(before[0]) {
		return nil
	}
	return r.snapshot()
}

// earlierRows returns those before the run's own, oldest first. A limit of zero is none.
func (r *run) earlierRows(limit int) (rows []messages.Message, err error) {
	if r.first == "" {
		return nil, nil
	}
	isEarlier := false
	for row, err := range r.chat.Conversation() {
		if err != nil {
			return nil, err
		}
		if !isEarlier {
			isEarlier = row.Head().ID == r.first
		} else if rows = append(rows, row); len(rows) == limit {
			break
		}
	}
	slices.Reverse(rows)
	return rows, nil
}

func (r *run) snapshot() error {
	earlier, err := r.earlierRows(0)
	if err != nil {
		return err
	}
	all := []message{}
	for _, row := range slices.Concat(earlier, r.rows) {
		all = append(all, messagesOf(r.chat, row)...)
	}
	// A client keeps its reasoning through a snapshot that has none.
	if r.had.reasoning != "" && !slices.ContainsFunc(all, func(m message) bool { return m.Role == "reasoning" }) {
		all = append(all, message{ID: r.had.reasoning, Role: "reasoning"})
	}
	if r.had.wouldMisorder(all) {
		r.write(event{Type: "MESSAGES_SNAPSHOT", Messages: []message{}})
	}
	r.write(event{Type: "MESSAGES_SNAPSHOT", Messages: all})
	for _, message := range all {
		r.had.add(message.ID, message.ToolCalls)
	}
	return nil
}

// wouldMisorder reports whether the client lacks a message before one that it has. It would put that at the end.
func (o outline) wouldMisorder(all []message) bool {
	lacks := func(m message) bool { return !o.ids[m.ID] }
	at := slices.IndexFunc(all, lacks)
	return at >= 0 && slices.ContainsFunc(all[at:], func(m message) bool { return !lacks(m) })
}
