package ledger

import "github.com/quire/quire/arena"

// Job is work that a call has started elsewhere, and that its tool is polled about.
type Job struct {
	// Note is what the tool needs to find the work again. It is empty for a call without a job.
	Note string
	// Since is when the wait for it began, and PollAt when it is next polled, in Unix milliseconds.
	Since, PollAt int64
	// AbandonedFor is what the model is to be told once the work has been cancelled.
	AbandonedFor string
}

// AwaitPoll makes a call wait for its next poll. The note is stored only if it is new.
func (l *Ledger) AwaitPoll(ordinal int, note string, pollAt, until int64) {
	if note == l.state.Turn.Calls[ordinal].Job.Note {
		note = ""
	}
	put(l, l.aboutCall(arena.Waits, ordinal), waiting{For: AwaitingPoll, Until: until, Note: note, PollAt: pollAt})
}

// AbandonJob records that a call's job is to be cancelled, and that the call then fails for a reason.
func (l *Ledger) AbandonJob(ordinal int, reason string) {
	put(l, l.aboutCall(arena.Waits, ordinal), waiting{For: Abandoning, Reason: reason})
}

func (j *Job) apply(content waiting, now int64) {
	if j.Note == "" && content.Note != "" {
		j.Since = now
	}
	if content.Note != "" {
		j.Note = content.Note
	}
	j.PollAt, j.AbandonedFor = content.PollAt, content.Reason
}
