package web

import (
	"errors"
	"reflect"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// Do sends the session a command, if the caller may. For a fork, see [Exchange.Fork].
func (x *Exchange) Do(command messages.Command) (messages.Receipt, error) {
	for _, action := range actionsOf(command) {
		if err := x.need(action); err != nil {
			return messages.Receipt{}, err
		}
	}
	return x.doAllowed(command)
}

func (x *Exchange) doAllowed(command messages.Command) (messages.Receipt, error) {
	// Time has passed since the request was let in, and the caller chose how much.
	if err := x.confine(); err != nil {
		return messages.Receipt{}, err
	}
	if err := x.prepare(command); err != nil {
		return messages.Receipt{}, err
	}
	return x.deliver(command)
}

func (x *Exchange) deliver(command messages.Command) (messages.Receipt, error) {
	if !x.keepsBody {
		defer x.body.release() // the session now counts what it keeps, and a wait for the turn may be long
	}
	receipt, err := x.session.Do(x.body.context(), command)
	x.command = receipt.ID
	return receipt, err
}

func actionsOf(command messages.Command) []Action {
	switch command := command.(type) {
	case messages.Send:
		if command.Interrupt { // which ends others' waits, and stops subagents
			return []Action{Send, Cancel}
		}
		return []Action{Send}
	case messages.Cancel:
		return []Action{Cancel}
	case messages.Decide:
		return []Action{Approve}
	case messages.Resolve:
		return []Action{Resolve}
	case messages.Configure, messages.SetState:
		return []Action{Configure}
	case messages.Delete:
		if command.Descendants {
			return []Action{Delete, DeleteDescendants}
		}
		return []Action{Delete}
	}
	return []Action{Amend}
}

// prepare holds a command to the grant, and creates the session for one that would.
func (x *Exchange) prepare(command messages.Command) (err error) {
	creates := false
	switch command := command.(type) {
	case messages.Send, messages.Import, messages.SetState:
		creates = true
	case messages.Fork:
		err = errors.New("web: a fork goes through Exchange.Fork, which checks its source")
	case messages.Configure:
		creates, err = true, x.checkRelabelling(command.Labels)
	case messages.Decide:
		err = x.permitAnswer(Approve, command.CallID, command)
	case messages.Resolve:
		err = x.permitAnswer(Resolve, command.CallID, command)
	}
	if err == nil && !x.grant.Operator {
		err = x.checkEndUser(command)
	}
	switch {
	case err != nil || !x.isAbsent:
		return err
	case creates:
		return x.create()
	}
	return x.noSession()
}

func (x *Exchange) checkRelabelling(changes map[string]string) error {
	if _, staysWithin := union(x.grant.Labels, changes); !staysWithin {
		return Errorf(errForbidden, "the labels that a caller is confined to cannot be changed")
	}
	return nil
}

// checkEndUser lists what an end user may ask for, so that a new command or field is refused until it is added here.
func (x *Exchange) checkEndUser(command messages.Command) error {
	var allowed messages.Command
	var only string
	switch c := command.(type) {
	case messages.Send:
		if strings.TrimSpace(c.Text) == "" && len(c.Attachments) == 0 { // or they would learn only that it is invalid
			return Errorf(messages.ErrInvalid, "the message is empty")
		}
		allowed = messages.Send{ID: c.ID, MessageID: c.MessageID, Text: c.Text, Attachments: c.Attachments, Steer: c.Steer, Interrupt: c.Interrupt}
		only = "give a message only an id, text, attachments, steer and interrupt"
	case messages.Decide:
		allowed, only = messages.Decide{ID: c.ID, CallID: c.CallID, Allow: c.Allow, Reason: c.Reason}, "allow or deny a call, but not edit it"
	case messages.Configure:
		change := messages.Configure{ID: c.ID, Title: c.Title}
		if x.grant.ClientTools {
			change.Tools = c.Tools
		}
		allowed, only = change, "configure only the title"
	case messages.SetState:
		if x.grant.WriteState {
			return nil
		}
		only = "not set the state"
	case messages.Cancel, messages.Resolve, messages.Delete:
		return nil
	case messages.Select:
		return x.checkKeepsPrompt(x.session, c.Row)
	default:
		only = "amend a history only by selecting a row"
	}
	if !reflect.DeepEqual(command, allowed) {
		return Errorf(errForbidden, "an end user may %s", only)
	}
	return nil
}

// checkKeepsPrompt refuses to end a branch at a row before the last of its opening system rows, which are part of the prompt.
func (x *Exchange) checkKeepsPrompt(session *actors.Session, last string) error {
	hasEnded := last == ""
	for row, err := range session.Transcript(x.ctx) {
		if _, isSystem := row.(messages.System); !isSystem {
			return err
		}
		if hasEnded {
			return Errorf(errForbidden, "an end user may not go back to before the conversation began")
		}
		hasEnded = row.Head().ID == last
	}
	return nil
}

// Fork copies the session up to a row, or whole, into a new one. The exchange is then bound to that.
func (x *Exchange) Fork(commandID, to, at string) (messages.Receipt, error) {
	if err := x.needSession(Read); err != nil {
		return messages.Receipt{}, err
	}
	source, sourceGrant := x.session, x.grant
	if err := x.Admit(to, Fork); err != nil {
		return messages.Receipt{}, err
	}
	x.grant.narrow(sourceGrant)
	if err := x.checkSource(source, sourceGrant, at); err != nil {
		return messages.Receipt{}, err
	}
	return x.deliver(messages.Fork{ID: commandID, From: source.ID(), At: at})
}

// checkSource holds a fork's source to the labels of both grants, as the fork inherits its labels.
func (x *Exchange) checkSource(source *actors.Session, sourceGrant Grant, at string) error {
	if len(sourceGrant.Labels)+len(x.grant.Labels) > 0 {
		status, err := source.Status(x.ctx)
		if err != nil {
			return err
		}
		if !hasLabels(status.Labels, sourceGrant.Labels) || !hasLabels(status.Labels, x.grant.Labels) {
			return notAllowed(Fork)
		}
	}
	if at == "" || x.grant.Operator {
		return nil
	}
	return x.checkKeepsPrompt(source, at)
}
