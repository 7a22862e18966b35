package actors

import (
	"cmp"
	"context"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/messages"
)

// PID returns the node's address in [Config.ActorSystem], or nil if the node was given
// none. It takes [Request], [Subscribe] and [Unsubscribe]. Send them with Proto.Actor's
// Request, so that they have a sender. The program in examples/actorsystem does so.
func (n *Node) PID() *actor.PID {
	if n.gateway == nil {
		return nil
	}
	return n.gateway.pid
}

// private keeps a message's content out of the host's log of dead letters.
type private = host.Unlogged

// Request is [Session.Do] as a message. The sender gets a [Response]. Requests
// to one session are carried out in the order that they arrive.
type Request struct {
	Session string
	Command messages.Command
}

// Response answers a [Request].
type Response struct {
	private
	Session string
	Receipt messages.Receipt
	Err     error
}

// Subscribe is [Session.Events] as a message. The sender gets an [Update] for
// each event, until it unsubscribes, subscribes to that session again, or stops.
type Subscribe struct {
	Session string
	Cursor  messages.Cursor
}

// Unsubscribe ends the sender's subscription to a session.
type Unsubscribe struct {
	Session string
}

// Update carries an event to a subscriber, or the error that ends its subscription.
type Update struct {
	private
	Session string
	Event   messages.Event
	Err     error
}

// served says that a session's oldest request has had its response.
type served struct {
	private
	session string
}

// gateway turns a host's messages into calls, each on a goroutine.
type gateway struct {
	node    *Node
	system  *actor.ActorSystem
	pid     *actor.PID
	stopped chan struct{}

	// requests holds each session's queue, with the one in progress first.
	requests      map[string][]pendingRequest
	subscriptions map[subscriber]map[string]context.CancelFunc
	working       sync.WaitGroup
}

type pendingRequest struct {
	command messages.Command
	sender  *actor.PID
}

type subscriber struct{ address, id string }

func subscriberOf(pid *actor.PID) subscriber { return subscriber{pid.GetAddress(), pid.GetId()} }

func startGateway(n *Node, system *actor.ActorSystem) *gateway {
	g := &gateway{
		node: n, system: system, stopped: make(chan struct{}),
		requests: map[string][]pendingRequest{}, subscriptions: map[subscriber]map[string]context.CancelFunc{},
	}
	g.pid = system.Root.SpawnPrefix(actor.PropsFromProducer(func() actor.Actor { return g }), "quire")
	return g
}

// stop is for once the node has closed.
func (g *gateway) stop() {
	g.system.Root.Poison(g.pid)
	<-g.stopped
}

// Receive implements actor.Actor.
func (g *gateway) Receive(c actor.Context) {
	switch m := byValue(c.Message()).(type) {
	case Request:
		g.enqueue(c, m)
	case served:
		g.serveNext(c.Self(), m.session)
	case Subscribe:
		g.subscribe(c, m)
	case Unsubscribe:
		g.unsubscribe(subscriberOf(c.Sender()), m.Session)
	case *actor.Terminated:
		who := subscriberOf(m.Who)
		for session := range g.subscriptions[who] {
			g.unsubscribe(who, session)
		}
	case *actor.Stopping:
		// The node has closed, so every goroutine is about to return.
		g.working.Wait()
		for who := range g.subscriptions {
			c.Unwatch(actor.NewPID(who.address, who.id))
		}
		for session, queue := range g.requests {
			for _, request := range queue[1:] {
				g.send(request.sender, Response{Session: session, Err: messages.ErrClosed.Errorf("the node has shut down")})
			}
		}
	case *actor.Stopped:
		close(g.stopped)
	}
}

// byValue allows for hosts that send pointers, as is the habit with Proto.Actor.
func byValue(message any) any {
	switch m := message.(type) {
	case *Request:
		return *cmp.Or(m, &Request{})
	case *Subscribe:
		return *cmp.Or(m, &Subscribe{})
	case *Unsubscribe:
		return *cmp.Or(m, &Unsubscribe{})
	}
	return message
}

func (g *gateway) send(to *actor.PID, message actor.IgnoreDeadLetterLogging) {
	if to != nil {
		g.system.Root.Send(to, message)
	}
}

func (g *gateway) enqueue(c actor.Context, m Request) {
	queue := g.requests[m.Session]
	if len(queue) >= host.MaxPending {
		full := messages.ErrFull.Errorf("session %q already has %d commands waiting", m.Session, host.MaxPending)
		g.send(c.Sender(), Response{Session: m.Session, Err: full})
		return
	}
	g.requests[m.Session] = append(queue, pendingRequest{m.Command, c.Sender()})
	if len(queue) == 0 {
		g.serve(c.Self(), m.Session)
	}
}

func (g *gateway) serveNext(self *actor.PID, session string) {
	g.requests[session] = g.requests[session][1:]
	if len(g.requests[session]) == 0 {
		delete(g.requests, session)
		return
	}
	g.serve(self, session)
}

func (g *gateway) serve(self *actor.PID, session string) {
	request := g.requests[session][0]
	g.working.Go(func() {
		receipt, err := g.node.Session(session).Do(g.node.host.Deadline(), request.command)
		g.send(request.sender, Response{Session: session, Receipt: receipt, Err: err})
		g.send(self, served{session: session})
	})
}

func (g *gateway) subscribe(c actor.Context, m Subscribe) {
	sender := c.Sender()
	if sender == nil {
		g.node.telemetry.Logger.Warn("a Subscribe had no sender: send it with Request", "session", m.Session)
		return
	}
	who := subscriberOf(sender)
	g.unsubscribe(who, m.Session)
	if g.subscriptions[who] == nil {
		g.subscriptions[who] = map[string]context.CancelFunc{}
		c.Watch(sender)
	}
	ctx, cancel := context.WithCancel(context.Background())
	g.subscriptions[who][m.Session] = cancel
	g.working.Go(func() {
		for event, err := range g.node.Session(m.Session).Events(ctx, m.Cursor) {
			if ctx.Err() != nil {
				return
			}
			g.send(sender, Update{Session: m.Session, Event: event, Err: err})
		}
	})
}

func (g *gateway) unsubscribe(who subscriber, session string) {
	if cancel := g.subscriptions[who][session]; cancel != nil {
		cancel()
		delete(g.subscriptions[who], session)
		if len(g.subscriptions[who]) == 0 {
			delete(g.subscriptions, who)
		}
	}
}
