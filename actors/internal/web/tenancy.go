package web

import (
	"errors"

	"github.com/quire/quire/messages"
)

// This file keeps a request to the sessions that have its grant's labels.

// confine refuses a session that lacks the grant's labels, and notes one that does not exist.
func (x *Exchange) confine() error {
	if len(x.grant.Labels) == 0 {
		return nil
	}
	status, err := x.session.Status(x.ctx)
	x.isAbsent = errors.Is(err, messages.ErrNotFound)
	switch {
	case x.isAbsent:
		return nil
	case err != nil:
		return err
	case !hasLabels(status.Labels, x.grant.Labels):
		return x.noSession()
	}
	return nil
}

// noSession is the same for another tenant's session as for none.
func (x *Exchange) noSession() error {
	return Errorf(messages.ErrNotFound, "there is no session %q", x.session.ID())
}

// needSession is [Exchange.need] for what cannot create a session. One that has appeared since the check may be anyone's.
func (x *Exchange) needSession(action Action) error {
	if err := x.need(action); err != nil {
		return err
	}
	if x.isAbsent {
		return x.noSession()
	}
	return nil
}

// create gives a new session the grant's labels, before anything else is in it.
func (x *Exchange) create() error {
	if !x.isAbsent {
		return nil
	}
	_, err := x.session.Do(x.body.context(), messages.Configure{IfNew: true, Labels: x.grant.Labels})
	if errors.Is(err, messages.ErrConflict) {
		err = x.confine()
		if err == nil && x.isAbsent {
			err = x.noSession()
		}
	}
	x.isAbsent = err != nil
	return err
}
