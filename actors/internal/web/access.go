package web

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// Action is what a request asks to do.
type Action string

// The actions, which httpapi documents.
const (
	List              Action = "list"
	Find              Action = "find"
	Metrics           Action = "metrics"
	Read              Action = "read"
	Send              Action = "send"
	Cancel            Action = "cancel"
	Answer            Action = "answer"
	Approve           Action = "approve"
	Resolve           Action = "resolve"
	Amend             Action = "amend"
	Configure         Action = "configure"
	Fork              Action = "fork"
	Delete            Action = "delete"
	DeleteDescendants Action = "delete_descendants"
)

// Access is what the hook Permit is asked about. It is documented in httpapi.
type Access struct {
	Session string
	Action  Action
	Call    messages.ToolCall
	Answer  messages.Command
}

// Grant is that hook's answer. It is documented in httpapi.
type Grant struct {
	Labels   map[string]string
	Operator bool

	Reasoning   bool
	ReadState   bool
	WriteState  bool
	ClientTools bool
}

// operator is the widest grant. Whatever else an operator's grant says, it has all of this.
func operator() Grant {
	return Grant{Operator: true, Reasoning: true, ReadState: true, WriteState: true, ClientTools: true}
}

// narrow takes away what another grant lacks, but for its labels.
func (g *Grant) narrow(other Grant) {
	if other.Operator {
		return
	}
	*g = Grant{
		Labels:      g.Labels,
		Reasoning:   g.Reasoning && other.Reasoning,
		ReadState:   g.ReadState && other.ReadState,
		WriteState:  g.WriteState && other.WriteState,
		ClientTools: g.ClientTools && other.ClientTools,
	}
}

// Admit lets the request in for its first action, and binds it to a session, whose id is empty for [List] and [Metrics].
func (x *Exchange) Admit(session string, action Action) error {
	if err := x.CheckToken(); err != nil {
		return err
	}
	if action != List && action != Metrics {
		if err := persistence.CheckID(session); err != nil {
			return Errorf(messages.ErrInvalid, "%v", err)
		}
	}
	x.session, x.allowed, x.isAbsent = x.node.Session(session), nil, false
	x.grant = operator() // which every grant narrows
	if err := x.need(action); err != nil {
		return err
	}
	if x.r.ContentLength > x.config.Limits.BodyBytes {
		return x.w.tooLarge()
	}
	return nil
}

// need asks the hooks about an action on the request's session, unless they have allowed it.
func (x *Exchange) need(action Action) error {
	if slices.Contains(x.allowed, action) {
		return nil
	}
	if x.config.Authorize != nil {
		if err := x.config.Authorize(x.r, x.session.ID(), action); err != nil {
			return refusalOf(action, err)
		}
	}
	access := Access{Session: x.session.ID(), Action: action}
	if action == Approve || action == Resolve {
		access.Action = Answer // Permit never sees those two without their call
	}
	if err := x.permit(access); err != nil {
		return err
	}
	// These reach beyond any one tenant.
	if (action == Metrics || action == DeleteDescendants) && (!x.grant.Operator || len(x.grant.Labels) > 0) {
		return Errorf(errForbidden, "the action %q is only for an operator of all sessions", action)
	}
	x.allowed = append(x.allowed, action)
	return nil
}

// permit asks the hook Permit, and narrows the request's grant to its answer.
func (x *Exchange) permit(access Access) error {
	if x.config.Permit == nil {
		return nil
	}
	grant, err := x.config.Permit(x.r, access)
	if err != nil {
		return refusalOf(access.Action, err)
	}
	x.grant.narrow(grant)
	for key, value := range grant.Labels {
		if value == "" { // every session without the label would match
			return fmt.Errorf("the hook Permit gave the label %q an empty value", key)
		}
	}
	if hasLabels(x.grant.Labels, grant.Labels) {
		return nil
	}
	labels, isPossible := union(x.grant.Labels, grant.Labels)
	if !isPossible {
		return notAllowed(access.Action)
	}
	x.grant.Labels = labels
	if access.Session == "" {
		return nil
	}
	return x.confine()
}

// refusalOf passes a hook's error on only if the hook gave it a kind.
func refusalOf(action Action, err error) error {
	if _, hasKind := errors.AsType[messages.ErrorKind](err); hasKind {
		return ForCaller(err)
	}
	return notAllowed(action)
}

func notAllowed(action Action) error {
	return Errorf(errForbidden, "the action %q is not allowed", action)
}

func hasLabels(labels, wanted map[string]string) bool {
	for key, value := range wanted {
		if labels[key] != value {
			return false
		}
	}
	return true
}

// union returns the labels of both in a new map, and whether one session could have them all.
func union(a, b map[string]string) (both map[string]string, isPossible bool) {
	both = map[string]string{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both, hasLabels(both, a)
}
