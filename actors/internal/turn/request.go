package turn

import (
	"cmp"
	"strings"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// request is the model call in flight.
type request struct {
	work Work
	// after is the length of the log when it was made, and chosenAt the choice that it was made under.
	after, chosenAt arena.ID
	// estimate is its size in tokens, before calibration.
	estimate int
	// forSummary says that it belongs to a compaction.
	forSummary bool
	aborted    bool
}

func (r *request) asking(done ModelDone) ledger.Asking {
	stamp := done.Reply.Stamp
	return ledger.Asking{After: r.after, Estimate: r.estimate, Attempt: done.Attempt, Digest: stamp.Digest, Without: stamp.Without}
}

// requestCache holds what is kept between requests only so that it is not encoded again.
type requestCache struct {
	memo    *fold.Memo
	profile fold.Profile
	size    int64 // of the memo, in bytes

	prompt    Prompt
	promptKey promptKey

	reveals  fold.Reveals
	revealed *revealedPrompt
}

type promptKey struct {
	prompts              Prompts
	model                *Model
	system, instructions string
}

// material is what the next request is made of.
type material struct {
	agent      *Agent
	model      *Model
	prompt     Prompt
	transcript fold.Transcript
}

func promptTokens(prompt Prompt) int { return prompt.System().Tokens() + prompt.Tools().Tokens() }

// askModel asks for a reply, or first for a summary. If it can do neither, it stops the turn.
func (m *Machine) askModel() {
	next, err := m.gather()
	if err != nil {
		m.fail(err)
		return
	}
	if exceeded := m.checkBudgets(next.agent); exceeded != nil {
		m.ledger.Stop(*exceeded)
		return
	}
	if m.summary == nil && m.considerCompaction(next) {
		return // the request is gathered again
	}
	switch {
	case m.state.Turn.Stopping != nil:
	case m.summary != nil:
		m.askForSummary(next)
	default:
		m.askForReply(next)
	}
}

func (m *Machine) askForReply(next material) {
	call := m.callForReply(next)
	if turn := m.state.Turn; turn.Spent.Steps == 0 && call.Tail.ToolChoice != turn.Request.ToolChoice && m.prepares() {
		m.fail(next.agent.refuseChoice(turn.Request.ToolChoice))
		return
	}
	m.send(next, call)
}

func (m *Machine) callForReply(next material) door.Call {
	turn := m.state.Turn
	tail := door.Tail{Schema: turn.Request.Schema}
	// Forcing a call at every step would never let the turn end, and a hand-off may have taken the tool away.
	if choice := turn.Request.ToolChoice; choice == "none" || (turn.Spent.Steps == 0 && next.agent.allows(choice)) {
		tail.ToolChoice = choice
	}
	return door.Call{System: next.prompt.System(), Tools: next.prompt.Tools(), Transcript: next.transcript, Tail: tail}
}

func (m *Machine) send(next material, call door.Call) {
	call.Tail.Session = m.session
	m.request = &request{
		work: m.newWork(), after: m.ledger.Log().Len(), chosenAt: m.state.ChosenAt, forSummary: m.summary != nil,
		estimate: call.System.Tokens() + call.Tools.Tokens() + call.Transcript.Tokens(),
	}
	start := &CallModel{
		Work: m.request.work, Agent: next.agent, Subject: m.subject(next.agent), Model: next.model, Call: call,
		Summary: m.request.forSummary, CallNamer: m.ledger.CallNamer(), Withheld: m.state.Lessons.Withheld,
	}
	if task := &m.state.Task; task.IsOpen() {
		start.Payers, start.Charge = task.Lineage.Payers, ledger.Charge{Path: task.Lineage.Path, Usage: m.state.Total().Usage}
	}
	m.emit(start)
}

// abortRequest cancels the request in flight, if any. One that has been sent stays until it has said what it used.
func (m *Machine) abortRequest() {
	if m.request == nil || m.request.aborted {
		return
	}
	m.request.aborted = true
	if started := m.abort(m.request.work); !started {
		m.request = nil
	}
}

// gather returns what the next request is made of, having recorded any change to what precedes its history.
func (m *Machine) gather() (next material, err error) {
	if next, err = m.compose(); err != nil {
		return next, err
	}
	sources := next.agent.Prompts.Sources(next.model)
	if settings := m.settingsOf(next, &sources); settings != m.state.Settings || settings.Choice != m.state.Choice || !m.state.HoldsSources() {
		m.useSettings(settings, sources)
		m.warnAboutPrompt(next)
		return m.compose() // under what has just been recorded, as it will be for whoever makes the request again
	}
	return next, nil
}

// compose records nothing.
func (m *Machine) compose() (next material, err error) {
	agent, chosen, refusal := m.choose()
	if refusal := cmp.Or(refusal, m.checkRoom(0)); refusal != nil {
		return next, refusal
	}
	// An upgrade may have taken fallbacks away in mid-turn.
	next.agent, next.model = agent, cmp.Or(agent.fallback(chosen, m.state.Turn.Remedies.Fallback), chosen)

	if next.transcript, err = m.project(next.model); err != nil {
		return next, err
	}
	if next.prompt, err = m.promptFor(next.agent, next.model); err != nil {
		return next, err
	}
	next.prompt, err = m.withReveals(next)
	return next, err
}

func (m *Machine) project(model *Model) (fold.Transcript, error) {
	cache := &m.cache
	if cache.memo == nil || cache.profile != model.Encoder.Profile {
		cache.memo, cache.profile = fold.NewMemo(model.Encoder), model.Encoder.Profile
		m.summary = nil // its plan is in the old format
	}
	transcript, err := cache.memo.Project(m.ledger.Log())
	cache.size = transcript.Size()
	return transcript, err
}

// promptFor needs the memo to have just projected the log.
func (m *Machine) promptFor(agent *Agent, model *Model) (Prompt, error) {
	cache := &m.cache
	key := promptKey{prompts: agent.Prompts, model: model, system: m.state.Choice.System, instructions: cache.memo.Instructions()}
	if cache.promptKey == key {
		return cache.prompt, nil
	}
	prompt, err := agent.Prompts.Prompt(model, key.system, key.instructions)
	if err == nil {
		cache.prompt, cache.promptKey = prompt, key
	}
	return prompt, err
}

func (m *Machine) settingsOf(next material, sources *ledger.Sources) ledger.Settings {
	profile := next.model.Encoder.Profile
	settings := ledger.Settings{Choice: m.state.Choice, Used: ledger.Used{
		Origin: profile.Origin, Format: profile.Format, BaseURL: next.model.Address, Window: next.model.Window,
		Digest: next.prompt.Digest(), PromptTokens: promptTokens(next.prompt), Sources: sources.Digests(),
	}}
	settings.Agent = next.agent.Name
	return settings
}

// useSettings records settings that differ from the log's, and forgets what was learned of another model.
func (m *Machine) useSettings(settings ledger.Settings, sources ledger.Sources) {
	was, now := m.state.Settings.Used, settings.Used
	sameModel := was.Origin == now.Origin
	rebinds := was.Digest != now.Digest || (sameModel && was.Format != now.Format)
	m.ledger.UseSettings(settings, sources, rebinds)

	switch {
	case !sameModel:
		m.learn(ledger.Lessons{})
	case was.BaseURL != now.BaseURL || was.Window != now.Window:
		m.learn(ledger.Lessons{Calibration: m.state.Lessons.Calibration})
	}
}

// warnAboutPrompt says what the user should know of a prompt that the session has just begun to use.
func (m *Machine) warnAboutPrompt(next material) {
	m.ledger.LeaveOut(next.prompt.Tools().LeftOut())
	tokens, window := m.state.Lessons.Calibration.Whole(promptTokens(next.prompt)), m.state.Window()
	if tokens >= window*7/10 {
		cause := messages.ErrOverflow.Errorf("the system prompt and the tools alone take about %d of the model's %d tokens", tokens, window)
		m.warn(cause, "going on with little room for the conversation")
	}
}

func (done ModelDone) applyTo(m *Machine) {
	answered := m.request
	used := done.Reply.Wasted.Add(done.Reply.Message.Usage)
	m.owe(ledger.Owing{Usage: ledger.UsedSince(done.Owed, used), Model: done.Origin, Agent: done.Agent})
	if answered == nil || answered.work != done.Work {
		m.ledger.SpendLate(used)
		return
	}
	m.request = nil
	if answered.aborted {
		m.ledger.Spend(used)
		m.keepShown(answered, done)
		return
	}
	m.ledger.Spend(done.Reply.Wasted)
	m.learnWindow(done.Reply.Window)
	switch {
	case done.Postponed:
		m.draining = true
	case done.Unpaid != nil:
		m.stopUnpaid(done.Unpaid)
	case done.Err != nil && answered.chosenAt != m.state.ChosenAt:
		// The failure says nothing about the choice that was made meanwhile.
		m.summary = nil
		m.warn(classify(done.Err), "trying again under the new settings")
	case done.Err != nil && answered.forSummary:
		m.remedySummary(answered, done)
	case done.Err != nil:
		m.remedy(answered, done)
	case answered.forSummary:
		m.takeSummary(done.Reply.Message)
	default:
		m.takeReply(answered, done)
	}
}

func (m *Machine) takeReply(answered *request, done ModelDone) {
	m.ledger.LeaveOut(done.Reply.LeftOut)
	if err := m.ledger.AddReply(done.Reply.Message, answered.asking(done)); err != nil {
		m.ledger.Spend(done.Reply.Message.Usage)
		m.fail(err)
	}
}

// keepShown makes a row of what a user has seen of a reply, so that it does not vanish when they stop it.
func (m *Machine) keepShown(aborted *request, done ModelDone) {
	if strings.TrimSpace(done.Shown.Content) == "" {
		return
	}
	row := messages.Assistant{Content: done.Shown.Content, Reasoning: done.Shown.Reasoning, Origin: done.Origin, Stop: messages.StopCancelled}
	m.ledger.Check(m.ledger.AddReply(row, aborted.asking(done)))
}
