package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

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

func (r *Recorder) start(ctx context.Context, operation, target, session string, options ...trace.SpanStartOption) (context.Context, Span) {
	ctx, span := r.tracer.Start(ctx, operation+" "+target, options...)
	if span.IsRecording() {
		span.SetAttributes(attribute.String("gen_ai.operation.name", operation), attribute.String("gen_ai.conversation.id", session))
	}
	return ctx, Span{r, span, time.Now()}
}

// end gives only the kind of a failure, as its message may quote content.
func (s Span) end(failure messages.ErrorKind) (outcome string) {
	defer s.span.End()
	if failure == "" {
		return "ok"
	}
	s.span.SetAttributes(attribute.String("error.type", string(failure)))
	s.span.SetStatus(codes.Error, string(failure))
	return string(failure)
}

func (s Span) setUsage(usage messages.Usage, stop messages.Stop) {
	s.span.SetAttributes(
		attribute.Int64("gen_ai.usage.input_tokens", usage.Input),
		attribute.Int64("gen_ai.usage.output_tokens", usage.Output),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", usage.CacheRead),
		attribute.Int64("gen_ai.usage.cache_creation.input_tokens", usage.CacheWrite),
	)
	if stop != "" {
		s.span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{string(stop)}))
	}
}

// StartTurn opens a turn's span, as a child of the span whose traceparent is given.
func (r *Recorder) StartTurn(ctx context.Context, session, agent, parent string) (context.Context, Span) {
	if parent != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceparent: parent})
	}
	ctx, s := r.start(ctx, "invoke_agent", agent, session)
	if s.span.IsRecording() {
		s.span.SetAttributes(attribute.String("gen_ai.agent.name", agent))
	}
	return ctx, s
}

// EndTurn closes the span of a turn that ended.
func (s Span) EndTurn(result messages.Result) {
	s.recorder.turns.WithLabelValues(string(result.Stop)).Inc()
	if s.span.IsRecording() {
		s.setUsage(result.Usage, result.Stop)
	}
	var failure messages.ErrorKind
	if result.Error != nil {
		failure = result.Error.Kind
	}
	s.end(failure)
}

// Leave closes the span, if any, of a turn that will go on under another.
func (s Span) Leave() {
	if s.span != nil {
		s.span.End()
	}
}

// StartAttempt opens the span of one request to a model.
func (r *Recorder) StartAttempt(ctx context.Context, session string, model messages.Origin, attempt int) Span {
	_, s := r.start(ctx, "chat", model.Model, session, trace.WithSpanKind(trace.SpanKindClient))
	if s.span.IsRecording() {
		provider, name := attribute.String("gen_ai.provider.name", providerName(model.Provider)), attribute.String("gen_ai.request.model", model.Model)
		s.span.SetAttributes(provider, name, attribute.Int("http.request.resend_count", attempt-1))
		trace.SpanFromContext(ctx).SetAttributes(provider, name) // the turn's, which could not know them at its start
	}
	return s
}

// providerName gives the conventions' name where it differs from ours.
func providerName(provider string) string {
	switch provider {
	case "openai-responses":
		return "openai"
	case "gemini":
		return "gcp.gemini"
	}
	return provider
}

// EndAttempt closes an attempt's span.
func (s Span) EndAttempt(model messages.Origin, usage messages.Usage, stop messages.Stop, failure messages.ErrorKind) {
	s.recorder.count(model, usage)
	if s.span.IsRecording() {
		s.setUsage(usage, stop)
	}
	s.recorder.attempts.WithLabelValues(model.Provider, model.Model, s.end(failure)).Observe(time.Since(s.began).Seconds())
}

// StartTool opens the span of a tool call.
func (r *Recorder) StartTool(ctx context.Context, session string, call messages.ToolCall) (context.Context, Span) {
	ctx, s := r.start(ctx, "execute_tool", call.Name, session)
	if s.span.IsRecording() {
		s.span.SetAttributes(attribute.String("gen_ai.tool.name", call.Name), attribute.String("gen_ai.tool.call.id", call.ID))
		if r.content {
			s.span.SetAttributes(attribute.String("gen_ai.tool.call.arguments", call.Arguments))
		}
	}
	return ctx, s
}

// EndTool closes a tool call's span.
func (s Span) EndTool(tool string, result messages.Tool) {
	if s.recorder.content {
		s.span.SetAttributes(attribute.String("gen_ai.tool.call.result", result.Summary))
	}
	var failure messages.ErrorKind
	if result.IsError {
		failure = "tool_error"
	}
	s.recorder.tools.WithLabelValues(tool, s.end(failure)).Observe(time.Since(s.began).Seconds())
}
