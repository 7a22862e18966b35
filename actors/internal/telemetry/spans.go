package telemetry

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/quire/quire/messages"
)

// Span names and attributes follow OpenTelemetry's GenAI conventions.

const traceparent = "traceparent"

// TraceOf returns the W3C traceparent of the caller's span, or nothing.
func TraceOf(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceparent]
}

// Span is a turn, an attempt or a tool call in progress.
type Span struct {
	recorder *Recorder
	span     trace.Span
	began    time.Time
}

// IsOpen reports whether the span is not the zero Span.
func (s Span) IsOpen() bool { return s.span != nil }

// start opens a span, and has describe add to it if it is recorded.
func (r *Recorder) start(ctx context.Context, o operation, describe func(trace.Span)) (within context.Context, s Span) {
	within, s = ctx, Span{recorder: r, span: noop.Span{}, began: time.Now()} // unless the tracer gives one
	defer r.containTracer()
	within, s.span = r.tracer.Start(ctx, o.name+" "+o.target, o.options...)
	if s.span.IsRecording() {
		s.span.SetAttributes(attribute.String("gen_ai.operation.name", o.name), attribute.String("gen_ai.conversation.id", o.session))
		describe(s.span)
	}
	return within, s
}

type operation struct {
	name, target, session string
	options               []trace.SpanStartOption
}

// end gives only the kind of a failure, as its message may quote content.
func (s Span) end(failure messages.ErrorKind) {
	if failure != "" {
		s.span.SetAttributes(attribute.String("error.type", string(failure)))
		s.span.SetStatus(codes.Error, string(failure))
	}
	s.span.End()
}

func outcomeOf(failure messages.ErrorKind) string { return cmp.Or(string(failure), "ok") }

func (s Span) setUsage(usage messages.Usage, stop messages.Stop) {
	if !s.span.IsRecording() {
		return
	}
	s.span.SetAttributes(
		attribute.Int64("gen_ai.usage.input_tokens", usage.Input),
		attribute.Int64("gen_ai.usage.output_tokens", usage.Output),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", usage.CacheRead),
		attribute.Int64("gen_ai.usage.cache_creation.input_tokens", usage.CacheWrite),
	)
	if usage.Reasoning > 0 {
		s.span.SetAttributes(attribute.Int64("gen_ai.usage.reasoning.output_tokens", usage.Reasoning))
	}
	if stop != "" {
		s.span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{string(stop)}))
	}
}

// StartTurn opens a turn's span, as a child of the span whose traceparent is given.
func (r *Recorder) StartTurn(ctx context.Context, session, agent, parent string) (context.Context, Span) {
	if parent != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceparent: parent})
	}
	return r.start(ctx, operation{name: "invoke_agent", target: agent, session: session}, func(span trace.Span) {
		span.SetAttributes(attribute.String("gen_ai.agent.name", agent))
	})
}

// EndTurn closes the span of a turn that ended.
func (s Span) EndTurn(result messages.Result) {
	s.recorder.turns.WithLabelValues(string(result.Stop)).Inc()
	defer s.recorder.containTracer()
	s.setUsage(result.Usage, result.Stop)
	var failure messages.ErrorKind
	if result.Error != nil {
		failure = result.Error.Kind
	}
	s.end(failure)
}

// Leave closes the span, if any, of a turn that will go on under another.
func (s Span) Leave() {
	if s.IsOpen() {
		defer s.recorder.containTracer()
		s.span.End()
	}
}

var clientSpan = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindClient)}

// StartAttempt opens the span of one request to a model.
func (r *Recorder) StartAttempt(ctx context.Context, session string, model messages.Origin, attempt int) Span {
	request := operation{name: "chat", target: model.Model, session: session, options: clientSpan}
	if model.Provider == "gemini" {
		request.name = "generate_content"
	}
	_, s := r.start(ctx, request, func(span trace.Span) {
		provider := attribute.String("gen_ai.provider.name", providerName(model.Provider))
		name := attribute.String("gen_ai.request.model", model.Model)
		span.SetAttributes(provider, name, attribute.Int("http.request.resend_count", attempt-1))
		trace.SpanFromContext(ctx).SetAttributes(provider, name) // the turn's, which could not know them at its start
	})
	return s
}

// providerName gives the conventions' name where it differs from ours.
func providerName(provider string) string {
	switch provider {
	case "openai-responses":
		return "openai"
	case "gemini":
		return "gcp.gemini"
	case "bedrock":
		return "aws.bedrock"
	case "vertex":
		return "gcp.vertex_ai"
	case "azure", "azure-responses":
		return "azure.ai.openai"
	case "mistral":
		return "mistral_ai"
	case "xai":
		return "x_ai"
	}
	return provider
}

// EndAttempt closes an attempt's span.
func (s Span) EndAttempt(model messages.Origin, usage messages.Usage, stop messages.Stop, failure messages.ErrorKind) {
	s.recorder.count(model, usage)
	s.recorder.attempts.WithLabelValues(model.Provider, model.Model, outcomeOf(failure)).Observe(time.Since(s.began).Seconds())
	defer s.recorder.containTracer()
	s.setUsage(usage, stop)
	s.end(failure)
}

// StartTool opens the span of a tool call.
func (r *Recorder) StartTool(ctx context.Context, session string, call messages.ToolCall) (context.Context, Span) {
	return r.start(ctx, operation{name: "execute_tool", target: call.Name, session: session}, func(span trace.Span) {
		span.SetAttributes(attribute.String("gen_ai.tool.name", call.Name), attribute.String("gen_ai.tool.call.id", call.ID))
		if r.content {
			span.SetAttributes(attribute.String("gen_ai.tool.call.arguments", call.Arguments))
		}
	})
}

// EndTool closes a tool call's span.
func (s Span) EndTool(tool string, result messages.Tool) {
	var failure messages.ErrorKind
	if result.IsError {
		failure = "tool_error"
	}
	s.recorder.tools.WithLabelValues(tool, outcomeOf(failure)).Observe(time.Since(s.began).Seconds())
	defer s.recorder.containTracer()
	if s.recorder.content {
		s.span.SetAttributes(attribute.String("gen_ai.tool.call.result", result.Summary))
	}
	s.end(failure)
}
