package ledger

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Describe returns an entry on one line, for people to read: its id, its name, its content in short, and its flags.
func Describe(log arena.View, r arena.Record) string {
	kind := &entryKinds[r.Type]
	if kind.name == "" {
		return fmt.Sprintf("%d unknown type %d", r.ID, r.Type)
	}
	line := words{fmt.Sprint(r.ID), kind.name}
	if kind.detail != nil {
		detail, err := kind.detail(log, r)
		if err != nil {
			detail = "unreadable: " + err.Error()
		}
		line.addIf(detail != "", "%s", detail)
	}
	flagNames := [...]string{"pinned", "failed", "signed", "unbound", "blobs", "rebinds", "joins", "quotes"}
	if r.Type == arena.Spent {
		flagNames[1] = "late"
	}
	for bit, name := range flagNames {
		line.addIf(r.Has(1<<bit), "[%s]", name)
	}
	return line.String()
}

// words builds a line from the parts that have something to say.
type words []string

func (w *words) addIf(present bool, format string, args ...any) {
	if present {
		*w = append(*w, fmt.Sprintf(format, args...))
	}
}

func (w *words) addTime(name string, millis int64) {
	w.addIf(millis != 0, "%s=%s", name, TimeOf(millis).Format(time.RFC3339))
}

func (w words) String() string { return strings.Join(w, " ") }

// excerpt quotes the start of a text.
func excerpt(text string) string {
	const length = 120
	if len(text) > length {
		return fmt.Sprintf("%q… (%d bytes)", strings.ToValidUTF8(text[:length/2], ""), len(text))
	}
	return fmt.Sprintf("%q", text)
}

func detailOf[T any](describe func(T) string) func(arena.View, arena.Record) (string, error) {
	return func(log arena.View, r arena.Record) (string, error) {
		content, err := arena.Decode[T](log, r.ID)
		return describe(content), err
	}
}

func refDetail(_ arena.View, r arena.Record) (string, error) { return fmt.Sprint("#", r.Ref), nil }

func rowDetail(log arena.View, r arena.Record) (string, error) {
	row, err := log.Message(r.ID)
	if err != nil {
		return "", err
	}
	var w words
	text := messages.Text(row)
	w.addIf(text != "", "%s", excerpt(text))
	switch row := row.(type) {
	case messages.Assistant:
		for _, call := range row.ToolCalls {
			w = append(w, call.ID+":"+call.Name)
		}
		w.addIf(!slices.Contains([]messages.Stop{"", messages.StopDone, messages.StopToolCalls}, row.Stop), "stop=%s", row.Stop)
	case messages.Tool:
		w.addIf(r.Ref != 0, "for=%s", row.CallID)
		w.addIf(r.Ref == 0, "orphan")
		w.addIf(len(row.Reveals) > 0, "reveals=%s", excerpt(strings.Join(row.Reveals, " ")))
		w.addIf(row.Note != "", "note=%s", excerpt(row.Note))
	case messages.Compact:
		w.addIf(true, "keeps-from=#%d", r.Ref)
	case messages.Fold:
		w.addIf(true, "covers-from=#%d", r.Ref)
	}
	w.addIf(messages.Untrusted(row), "untrusted")
	return w.String(), nil
}

func editDetail(log arena.View, r arena.Record) (string, error) {
	row, err := log.Message(r.ID)
	return fmt.Sprint("#", r.Ref, " ", excerpt(messages.Text(row))), err
}

func subtaskDetail(log arena.View, r arena.Record) (string, error) {
	if r.Ref == 0 {
		return "closed", nil
	}
	opened, err := arena.Decode[subtask](log, r.ID)
	return "opened " + excerpt(opened.Name), err
}

func callDetail(log arena.View, r arena.Record) (string, error) {
	call, err := callAt(log, r)
	w := words{call.ID + ":" + call.Name}
	if r.Type == arena.Waits {
		w = append(w, string(call.Status))
		w.addTime("until", call.Until)
		w.addTime("poll", call.Job.PollAt)
		w.addIf(call.Job.Note != "", "note=%s", excerpt(call.Job.Note))
	}
	if r.Type == arena.Decided {
		w = append(w, string(call.Status))
		w.addIf(call.Decision.Arguments != "", "arguments=%s", call.Decision.Arguments)
	}
	w.addIf(call.Child != "", "child=%s", call.Child)
	return w.String(), err
}

func endDetail(log arena.View, r arena.Record) (string, error) {
	result, err := ResultOf("", log, r.ID)
	spent := Spending{Steps: result.Steps, Usage: result.Usage}
	return string(result.Stop) + " " + spent.describe(), err
}

func (r Request) describe() string {
	w := words{r.ID}
	if r.Input != nil {
		w = append(w, excerpt(r.Input.Content))
	}
	w.addIf(r.Compact, "compaction")
	w.addIf(len(r.Schema) > 0, "schema")
	w.addIf(r.ToolChoice != "", "tool-choice=%s", r.ToolChoice)
	w.addTime("at", r.At)
	w.addIf(r.Cron != "", "cron=%q", r.Cron)
	w.addIf(r.Lineage.Root != "", "root=%s depth=%d", r.Lineage.Root, r.Lineage.Depth)
	return w.String()
}

func (c Choice) describe() string {
	var w words
	w.addIf(c.Agent != "", "agent=%s", c.Agent)
	w.addIf(c.Model != "", "model=%s", c.Model)
	w.addIf(c.System != "", "system=%s", excerpt(c.System))
	return w.String()
}

func (c configured) describe() string {
	w := words{c.Choice.describe()}
	w.addIf(c.TakesOver, "takes-over")
	return w.String()
}

func (s Settings) describe() string {
	return fmt.Sprintf("%s uses=%s/%s", s.Choice.describe(), s.Used.Origin.Provider, s.Used.Origin.Model)
}

func (l Lessons) describe() string {
	var w words
	w.addIf(l.Calibration != Calibration{}, "tokens=%d%%+%d", l.Calibration.percent(), l.Calibration.Offset)
	w.addIf(l.Window != 0, "window=%d", l.Window)
	w.addIf(len(l.Withheld) > 0, "withheld=%s", l.Withheld)
	w.addIf(len(w) == 0, "nothing")
	return w.String()
}

func (r Remedies) describe() string {
	var w words
	w.addIf(r.Fallback > 0, "fallback=%d", r.Fallback)
	w.addIf(r.SummaryFailed, "summary-failed")
	w.addIf(r.PlainSummaries, "plain-summaries")
	w.addIf(r.Unbound, "unbound")
	w.addIf(r.Nudged, "nudged")
	w.addIf(r.Corrections > 0, "corrections=%d", r.Corrections)
	w.addIf(len(r.Suspects) > 0, "suspects=%s", r.Suspects)
	w.addIf(r.Overflow != nil, "overflow")
	w.addIf(r.Compactions > 0, "compactions=%d", r.Compactions)
	return w.String()
}

func (o Outcome) describe() string {
	if o.Error == nil {
		return string(o.Stop)
	}
	return string(o.Stop) + ": " + o.Error.Message
}

func (s Spending) describe() string {
	return fmt.Sprintf("steps=%d %s", s.Steps, describeUsage(s.Usage))
}

func (c Charge) describe() string { return strings.Join(c.Path, "/") + " " + describeUsage(c.Usage) }

func (f forked) describe() string { return "from=" + f.From }

func describeUsage(u messages.Usage) string {
	w := words{fmt.Sprint("tokens=", u.Input+u.Output)}
	w.addIf(u.Cost != 0, "cost=%g", u.Cost)
	return w.String()
}

func describeError(e messages.Error) string { return e.Message }

func describeOmission(o messages.Omission) string {
	return fmt.Sprintf("%s %s: %s", o.Kind, excerpt(o.Name), o.Reason)
}

func firedDetail(log arena.View, r arena.Record) (string, error) {
	fired, err := arena.Decode[firing](log, r.ID)
	w := words{fmt.Sprint("#", r.Ref)}
	w.addTime("next", fired.Next)
	return w.String(), err
}

func letterDetail(log arena.View, r arena.Record) (string, error) {
	letter, err := arena.Decode[posted](log, r.ID)
	line := letter.Kind + " to " + letter.To
	if err != nil || letter.Kind != "report" {
		return line, err
	}
	report, err := messages.DecodeCBOR[Report](letter.Body)
	return fmt.Sprintf("%s: %s %s", line, report.Result.Stop, excerpt(report.Result.Text)), err
}

func (a Assignment) describe() string {
	w := words{fmt.Sprintf("parent=%s depth=%d", a.Parent, a.Lineage.Depth)}
	w.addIf(len(a.Lineage.Payers) > 0, "payers=%s", a.Lineage.Payers)
	w.addIf(a.Millis > 0, "time=%s", time.Duration(a.Millis)*time.Millisecond)
	w.addIf(a.IsAbandoned, "abandoned")
	return w.String()
}

func (s Spawn) describe() string {
	w := words{s.Session}
	w.addIf(s.InBackground, "in-background")
	w.addTime("until", s.Until)
	return w.String()
}

func (r relayed) describe() string {
	w := words{r.Wait.Call.ID + ":" + r.Wait.Call.Name, string(r.Wait.For)}
	w.addIf(r.HasEnded, "no more")
	return w.String()
}

func (r returned) describe() string { return r.Child }

func (d Description) describe() string { return fmt.Sprintf("%s %v", excerpt(d.Title), d.Labels) }

func (u uploading) describe() string {
	if u.SweepAt == 0 {
		return "swept"
	}
	return "sweep=" + TimeOf(u.SweepAt).Format(time.RFC3339)
}

func (e Erasure) describe() string {
	if e.Descendants {
		return "with descendants"
	}
	return ""
}
