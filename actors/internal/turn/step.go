package turn

import (
	"errors"
	"maps"
	"net/url"
	"slices"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// ModelDone is the result of a [CallModel].
type ModelDone struct {
	Work  Work
	Reply door.Reply
	// Attempt names the stream that the reply came in, for subscribers' cursors.
	Attempt uint32
	Err     error
}

// modelWork is the model call in flight.
type modelWork struct {
	work Work
	// seen is the length of the log when the request was made, and tokens its raw estimate.
	seen    arena.ID
	tokens  int
	summary bool
}

// attempt is what the running turn has tried. Every remedy is tried a bounded number of times.
type attempt struct {
	fallback   int
	abandoning []Work
	// futile says that a summary has failed in this turn, and plain that the
	// model does not summarise a transcript that offers it tools.
	futile, plain bool
	// The rest is cleared by each reply.
	remedies
}

type remedies struct {
	rebound     bool
	suspects    []string        // the blobs withheld since the last reply
	overflow    *messages.Error // the refusal that the next compaction answers
	compactions int
	summary     *summary
}

// learned is what a model's refusals have taught about it.
type learned struct {
	window   int
	withheld map[string]bool
}

// context is what the next request is made of.
type context struct {
	agent      *Agent
	model      *Model
	transcript fold.Transcript
}

// step calls the model, for a reply or first for a summary. It returns false once it has.
func (m *Machine) step() bool {
	c, err := m.prepare()
	if err != nil {
		m.fail(err)
		return true
	}
	if m.overBudget(c.agent) {
		return true
	}
	if m.attempt.summary == nil {
		m.planCompaction(c)
	}
	switch t := m.turn; {
	case t.stopping != nil:
		return true
	case m.attempt.summary != nil:
		return m.summarise(c)
	default:
		tail := door.Tail{Schema: t.request.Schema}
		// Forcing a call at every step would never let the turn end.
		if t.spent.Steps == 0 || t.request.ToolChoice == "none" {
			tail.ToolChoice = t.request.ToolChoice
		}
		m.call(c.model, door.Call{System: m.prompt.system, Tools: m.prompt.tools, Transcript: c.transcript, Tail: tail}, false)
		return false
	}
}

func (m *Machine) call(model *Model, call door.Call, summary bool) {
	call.Tail.Session = m.session
	tokens := call.System.Tokens() + call.Tools.Tokens() + call.Transcript.Tokens()
	m.model = &modelWork{work: m.newWork(), seen: m.seen, tokens: tokens, summary: summary}
	m.emit(CallModel{Work: m.model.work, Model: model, Call: call, Summary: summary, Withheld: m.learned.withheld})
}

// prepare projects the context, having recorded any change to what precedes it.
func (m *Machine) prepare() (context, error) {
	agent, models, refusal := m.catalog.choose(m.settings)
	if refusal = firstOf(refusal, m.roomInLog(0)); refusal != nil {
		return context{}, refusal
	}
	c := context{agent: agent, model: models[min(m.attempt.fallback, len(models)-1)]}
	if m.memoFor != c.model {
		m.memo, m.memoFor, m.learned = fold.NewMemo(c.model.Encoder()), c.model, learned{}
		m.attempt.summary = nil
	}
	var err error
	if c.transcript, err = m.memo.Project(m.Log(), fold.Tail{}); err != nil {
		return c, err
	}
	m.memoSize = c.transcript.Size()
	key := promptKey{agent, c.model, m.settings.System, m.memo.Instructions()}
	if m.prompt != nil && m.prompt.key == key && m.settings.Agent == agent.Name {
		return c, nil
	}
	if m.prompt, err = m.catalog.prompt(key); err != nil {
		return c, err
	}
	m.record(agent, c.model)
	c.transcript, err = m.memo.Project(m.Log(), fold.Tail{})
	return c, err
}

// record appends a Settings entry if requests are about to differ from those that the log describes.
func (m *Machine) record(agent *Agent, model *Model) {
	config, profile := model.Model(), model.Encoder().Profile
	settings, was := m.settings, m.settings.Used
	settings.Agent = agent.Name
	settings.Used = Used{
		Origin: profile.Origin, BaseURL: withoutSecrets(config.BaseURL), Window: config.ContextWindow,
		Format: profile.Format, Digest: m.prompt.digest, PromptTokens: m.prompt.tokens(),
	}
	if settings == m.settings {
		return
	}
	kind := arena.Kind{Type: arena.Settings}
	if was.Digest != m.prompt.digest || was.Origin == profile.Origin && was.Format != profile.Format {
		kind.Flags = arena.Rebinds
	}
	if was.Origin != profile.Origin {
		m.calibration = calibration{}
	}
	put(m, kind, settings)
}

func withoutSecrets(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

func (d ModelDone) feed(m *Machine) {
	work := m.model
	if work == nil || work.work != d.Work {
		m.spend(d.Reply.Wasted.Add(d.Reply.Message.Usage), arena.Failed)
		return
	}
	m.model = nil
	m.spend(d.Reply.Wasted, 0)
	switch {
	case work.summary:
		m.summarised(work, d.Reply.Message, d.Err)
	case d.Err != nil:
		m.recover(work, d.Err)
	default:
		m.reply(work, d)
	}
}

func (m *Machine) reply(work *modelWork, d ModelDone) {
	reply := d.Reply.Message
	reply.ToolCalls = m.uniqueCalls(reply.ToolCalls)
	kind := arena.Kind{Ref: arena.ID(d.Attempt)}
	for r := range m.Log().After(work.seen) {
		if r.Has(arena.Rebinds) {
			kind.Flags = arena.Unbound
		}
	}
	entry, err := m.appendRow(m.named(reply), kind)
	if err != nil {
		m.fail(err)
		return
	}
	m.appended(entry, nil)
	m.calibration.observe(work.tokens, reply.Usage.Input)
	m.attempt.remedies = remedies{}
}

// recover tries the remedy for a failed call, or else ends the turn.
func (m *Machine) recover(work *modelWork, err error) {
	failure := classify(err)
	switch {
	case errors.Is(err, door.ErrBinding) && !m.attempt.rebound:
		m.attempt.rebound = true
		m.mark(arena.Kind{Type: arena.Rebind, Flags: arena.Rebinds})
		m.warn(failure, "trying again without earlier reasoning")
	case failure.Kind == messages.ErrOverflow:
		m.learnWindow(work, err)
		m.attempt.overflow = failure
	case failure.Kind == messages.ErrInvalidRequest && m.withhold():
		m.warn(failure, "trying again with attachments described in text")
	case !m.fallBack(failure):
		// Withholding those did not help, so they were not at fault.
		m.learned.withheld = maps.Clone(m.learned.withheld)
		for _, blob := range m.attempt.suspects {
			delete(m.learned.withheld, blob)
		}
		m.fail(failure)
	}
}

// fallBack moves to the next model for the rest of the turn, if the fault is the provider's.
func (m *Machine) fallBack(failure *messages.Error) bool {
	_, models, _ := m.catalog.choose(m.settings)
	providers := []messages.ErrorKind{messages.ErrAuth, messages.ErrQuota, messages.ErrRateLimit, messages.ErrOverloaded, messages.ErrTransport}
	if !slices.Contains(providers, failure.Kind) || m.attempt.fallback+1 >= len(models) {
		return false
	}
	m.attempt.fallback++
	next := models[m.attempt.fallback].Encoder().Profile.Origin
	m.warn(failure, "falling back to "+next.Provider+"/"+next.Model)
	return true
}

// withhold stops sending attachments that a provider may have choked on, which
// no check of ours can foresee: first those since its last reply, then all.
func (m *Machine) withhold() bool {
	log := m.Log()
	withheld := map[string]bool{} // a copy, as calls in flight read the old one
	maps.Copy(withheld, m.learned.withheld)
	for _, row := range slices.Backward(fold.Read(log).Context()) {
		r := log.At(row)
		if r.Type == arena.Assistant && len(withheld) > len(m.learned.withheld) {
			break
		}
		if r.Has(arena.Blobs) {
			message, err := log.Message(row)
			m.check(err)
			for _, file := range messages.Attachments(message) {
				if file.Destination == messages.BlobDestination && !withheld[file.ID] {
					withheld[file.ID], m.attempt.suspects = true, append(m.attempt.suspects, file.ID)
				}
			}
		}
	}
	more := len(withheld) > len(m.learned.withheld)
	m.learned.withheld = withheld
	return more
}
