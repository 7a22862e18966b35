package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

const (
	// batchSize envelopes, none much over maxInline, always fit maxFrame.
	// One frame over the limit would lose them all.
	batchSize = 32
	maxFrame  = 2 * batchSize * maxInline
	// envelopeType is the one protobuf message that nodes exchange.
	envelopeType = "google.protobuf.BytesValue"
	// pingEvery is the shortest keepalive that gRPC allows a client.
	pingEvery = 10 * time.Second
)

func (e *engine) remoteConfig() *remote.Config {
	// gRPC also gives up on a connection whose writes go unacknowledged for this long.
	patience := e.LeaseTime
	return remote.Configure(bracketed(e.host), e.port,
		remote.WithAdvertisedHost(e.advertised),
		remote.WithEndpointWriterBatchSize(batchSize),
		remote.WithEndpointWriterQueueSize(batchSize), // only its first size
		remote.WithServerOptions(
			grpc.Creds(e.credentials),
			grpc.ConnectionTimeout(patience),
			grpc.MaxRecvMsgSize(maxFrame),
			grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingEvery, Timeout: patience}),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingEvery / 2}),
			grpc.WaitForHandlers(true),
			grpc.StreamInterceptor(e.accept),
			// Proto.Actor's unary methods panic.
			grpc.UnaryInterceptor(func(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
				return nil, status.Error(codes.Unimplemented, "a Quire node takes only envelopes")
			}),
		),
		remote.WithDialOptions(
			grpc.WithTransportCredentials(e.credentials),
			grpc.WithContextDialer(e.dial),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: patience}),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingEvery, Timeout: patience}),
			grpc.WithStreamInterceptor(e.connect),
		),
		func(c *remote.Config) { c.MaxRetryCount = 1 },
	)
}

func (n network) dial(ctx context.Context, address string) (net.Conn, error) {
	if host, _, _ := net.SplitHostPort(address); n.loopbackOnly && !isLoopback(host) {
		return nil, errors.New("an insecure node talks only on loopback")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// accept stands between a peer and Proto.Actor, which would let it stop any
// actor, relay through this node, or end the process with an unknown type.
func (e *engine) accept(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, serve grpc.StreamHandler) (err error) {
	in := &inbound{ServerStream: stream, address: e.System.Address()}
	defer func() {
		if cause := recover(); cause != nil {
			err = status.Error(codes.InvalidArgument, "the frame could not be read")
		}
		if status.Code(err) == codes.InvalidArgument {
			e.Logger.Warn("a peer was refused", "error", err)
		}
		// Replies may have been lost with the stream.
		e.calls.fail(in.peer)
	}()
	return serve(server, in)
}

// inbound passes on only envelopes for this node's hosts.
type inbound struct {
	grpc.ServerStream
	address, peer string
}

func (in *inbound) RecvMsg(into any) error {
	frame := into.(*remote.RemoteMessage)
	for {
		if err := in.ServerStream.RecvMsg(frame); err != nil {
			return err
		}
		hello := frame.GetConnectRequest().GetServerConnection()
		if hello == nil {
			if err := checkBatch(frame.GetMessageBatch(), in.address); err != nil {
				return status.Error(codes.InvalidArgument, err.Error())
			}
			return nil
		}
		// Proto.Actor would answer from its block list, which it reads without the lock.
		in.peer = hello.GetAddress()
		welcome := &remote.RemoteMessage_ConnectResponse{ConnectResponse: &remote.ConnectResponse{}}
		if err := in.SendMsg(&remote.RemoteMessage{MessageType: welcome}); err != nil {
			return err
		}
	}
}

func checkBatch(batch *remote.MessageBatch, address string) error {
	if names := batch.GetTypeNames(); len(names) != 1 || names[0] != envelopeType {
		return errors.New("a Quire node takes only envelopes")
	}
	for _, target := range batch.GetTargets() {
		if target.GetAddress() != address || !strings.HasPrefix(target.GetId(), hostPrefix) {
			return fmt.Errorf("%.100q at %.100q takes no messages here, at %s", target.GetId(), target.GetAddress(), address)
		}
	}
	for _, m := range batch.GetEnvelopes() {
		if m.GetTypeId() != 0 || m.GetSerializerId() != 0 || m.GetSender() != 0 || m.GetMessageHeader() != nil ||
			m.GetTarget() < 0 || int(m.GetTarget()) >= len(batch.GetTargets()) {
			return errors.New("a message of the batch is malformed")
		}
	}
	return nil
}

// connect opens the stream of one of Proto.Actor's endpoint writers, and reports
// its failure exactly once. Left to itself, a writer may report none, which
// silences the address for good, or report its own closing, which ends its successor.
func (e *engine) connect(_ context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	out := &outbound{engine: e, address: conn.Target()}
	var err error
	if out.ClientStream, err = open(e.ctx, desc, conn, method, options...); err != nil {
		out.fail(err)
	}
	return out, nil
}

// outbound is a stream to a peer. Only the writer's actor sends and greets; a goroutine of its own then receives.
type outbound struct {
	grpc.ClientStream
	engine  *engine
	address string
	greeted bool
	ended   sync.Once
}

func (out *outbound) fail(cause error) {
	out.ended.Do(func() {
		if out.engine.ctx.Err() == nil {
			out.engine.lookup.unreachable(out.address, cause)
		}
		out.engine.System.EventStream.Publish(&remote.EndpointTerminatedEvent{Address: out.address})
	})
	if !out.greeted {
		// Given an error now, the writer would sleep for two seconds and then report it. Its supervisor stops it instead.
		panic(cause)
	}
}

func (out *outbound) SendMsg(frame any) error {
	err := out.ClientStream.SendMsg(frame)
	if err != nil {
		out.fail(err)
	}
	return err
}

func (out *outbound) RecvMsg(frame any) error {
	err := out.ClientStream.RecvMsg(frame)
	if err == nil && !out.greeted && frame.(*remote.RemoteMessage).GetConnectResponse() != nil {
		out.greeted = true
		return nil
	}
	if err == nil {
		err = errors.New("the peer sent a frame out of turn")
	}
	out.fail(err)
	return io.EOF
}

func (out *outbound) CloseSend() error {
	out.ended.Do(func() {})
	return out.ClientStream.CloseSend()
}
