package actors_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// tracing records the spans of a node and of its callers.
type tracing struct {
	*tracetest.SpanRecorder
	provider trace.TracerProvider
}

func newTracing() tracing {
	recorder := tracetest.NewSpanRecorder()
	return tracing{recorder, sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))}
}

func (r tracing) option(content bool) actortest.Option {
	return actortest.Configure(func(c *actors.Config) { c.TracerProvider, c.TraceContent = r.provider, content })
}

// send sends a message from within a span of that name.
func (r tracing) send(t *testing.T, node *actortest.Node, span, text string) messages.Receipt {
	ctx, caller := r.provider.Tracer("host").Start(t.Context(), span)
	defer caller.End()
	receipt, err := node.Actors().Session("a").Do(ctx, messages.Send{Text: text})
	check(t, err)
	return receipt
}

// outline gives each span that has ended after those that it is inside, sorted.
func (r tracing) outline() string {
	paths := map[trace.SpanID]string{}
	var lines []string
	for _, span := range r.Started() {
		path := span.Name()
		if span.Parent().IsValid() {
			path = paths[span.Parent().SpanID()] + " > " + path
		}
		paths[span.SpanContext().SpanID()] = path
		if !span.EndTime().IsZero() {
			lines = append(lines, path)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// dump gives everything that an exporter would be sent of each span, on one line.
func (r tracing) dump() string {
	var out strings.Builder
	for _, span := range r.Ended() {
		fmt.Fprint(&out, span.Name(), " ", span.SpanKind(), " ", span.Status(), span.Events())
		var attributes []string
		for _, a := range span.Attributes() {
			attributes = append(attributes, fmt.Sprintf("%s=%v", strings.TrimPrefix(string(a.Key), "gen_ai."), a.Value.AsInterface()))
		}
		slices.Sort(attributes)
		fmt.Fprintln(&out, "", strings.Join(attributes, " "))
	}
	return out.String()
}

func TestSpansJoinTheCallersTraceAndFollowTheConventions(t *testing.T) {
	t.Parallel()
	spans := newTracing()
	lookup := actors.NewTool("lookup", "", func(ctx context.Context, _ struct{}) (string, error) {
		_, query := spans.provider.Tracer("host").Start(ctx, "query")
		query.End()
		return "found", nil
	})
	usage := doortest.Usage{Input: 100, Output: 7, CacheRead: 60, CacheWrite: 30}
	node := actortest.Start(t, actors.Agent{Name: "support", Tools: []actors.Tool{lookup}}, doortest.Sequence(
		doortest.Reply{Fault: doortest.HTTPError(doortest.Overloaded)},
		doortest.Reply{Calls: []doortest.Call{{ID: "c1", Name: "lookup", Arguments: "{}"}}, Usage: usage},
		doortest.Reply{Text: "done", Usage: usage},
	), spans.option(false))
	answered(t, node.Session("a").Wait(spans.send(t, node, "request", "go")), "done")
	node.Stop()

	equal(t, "the spans", spans.outline(), `request
request > invoke_agent support
request > invoke_agent support > chat scripted
request > invoke_agent support > chat scripted
request > invoke_agent support > chat scripted
request > invoke_agent support > execute_tool lookup
request > invoke_agent support > execute_tool lookup > query`)
	for _, want := range []string{
		"chat scripted client {Error overloaded} [] conversation.id=a error.type=overloaded http.request.resend_count=0 operation.name=chat",
		"resend_count=1 operation.name=chat provider.name=anthropic request.model=scripted response.finish_reasons=[tool_calls] " +
			"usage.cache_creation.input_tokens=30 usage.cache_read.input_tokens=60 usage.input_tokens=100 usage.output_tokens=7\n",
		"execute_tool lookup internal {Unset } [] conversation.id=a operation.name=execute_tool tool.call.id=c1 tool.name=lookup\n",
		"agent.name=support conversation.id=a operation.name=invoke_agent provider.name=anthropic request.model=scripted response.finish_reasons=[done] " +
			"usage.cache_creation.input_tokens=60 usage.cache_read.input_tokens=120 usage.input_tokens=200 usage.output_tokens=14\n",
	} {
		contains(t, "the spans", spans.dump(), want)
	}
}

func TestSpansHoldNoContentUnlessAsked(t *testing.T) {
	t.Parallel()
	for content, want := range map[bool]int{false: 0, true: 2} {
		spans := newTracing()
		fail := actors.NewTool("fail", "", func(context.Context, text) (string, error) { return "", errors.New("private result") })
		node := actortest.Start(t, actors.Agent{System: "private prompt", Tools: []actors.Tool{fail}}, doortest.Sequence(
			doortest.Reply{Reasoning: "private thought", Calls: []doortest.Call{{Name: "fail", Arguments: `{"text":"private arguments"}`}}},
			doortest.Reply{Text: "private refusal", Stop: doortest.Refusal},
		), spans.option(content))
		node.Session("a").Ask("private input")
		node.Stop()
		contains(t, "the spans", spans.dump(), "error.type=tool_error")
		contains(t, "the spans", spans.dump(), "error.type=refusal")
		equal(t, fmt.Sprint("private texts with content ", content), strings.Count(spans.dump(), "private"), want)
	}
}

func TestQueuedAndResumedTurnsKeepTheirOwnTraces(t *testing.T) {
	t.Parallel()
	spans, held := newTracing(), newGate()
	node := actortest.Start(t, actors.Agent{}, func(r doortest.Request) doortest.Reply {
		held.pass(r.Context())
		return echoing(r)
	}, spans.option(false))
	spans.send(t, node, "first", "one")
	second := spans.send(t, node, "second", "two")
	<-held.reached
	node.Crash()
	held.open()
	node.Restart()
	answered(t, node.Session("a").Wait(second), "re: two")
	node.Stop()

	equal(t, "the spans", spans.outline(), `first
first > invoke_agent default
first > invoke_agent default
first > invoke_agent default > chat scripted
first > invoke_agent default > chat scripted
second
second > invoke_agent default
second > invoke_agent default > chat scripted`)
}

func TestSubagentsSpansLieInsideItsCall(t *testing.T) {
	t.Parallel()
	spans := newTracing()
	agent := actors.Agent{Tools: []actors.Tool{actors.Subagent{Name: "delegate"}.Tool()}}
	node := actortest.Start(t, agent, doortest.Sequence(use("delegate", `{"task":"look"}`), say("done")), spans.option(false))
	node.Session("a").Wait(spans.send(t, node, "request", "go"))
	node.Stop()
	contains(t, "the spans", spans.outline(), "request > invoke_agent default > execute_tool delegate > invoke_agent default > chat scripted")
	equal(t, "spans left open", len(spans.Started())-len(spans.Ended()), 0)
}

func exposition(t *testing.T, metrics prometheus.Gatherer) string {
	families, err := metrics.Gather()
	check(t, err)
	var out strings.Builder
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(&out, family)
		check(t, err)
	}
	return out.String()
}

func TestMetricsCountWhatHappenedOnTheirOwnNode(t *testing.T) {
	t.Parallel()
	var notes journal
	usage := doortest.Usage{Input: 500_000, Output: 10, CacheRead: 400}
	agent := actors.Agent{Model: door.Model{ContextWindow: 10_000_000, Prices: door.Prices{Output: 50_000}}, Tools: []actors.Tool{notes.tool("note")}}
	node := actortest.Start(t, agent, doortest.Sequence(
		doortest.Reply{Fault: doortest.HTTPError(doortest.RateLimit)},
		doortest.Reply{Calls: []doortest.Call{{Name: "note", Arguments: `{"text":"x"}`}, {Name: "invented", Arguments: "{}"}}, Usage: usage},
		doortest.Reply{Text: "done", Usage: usage},
	))
	other := actortest.Start(t, actors.Agent{}, echoing)
	answered(t, node.Session("customer-7").Ask("go"), "done")
	refused(t, node, "customer-7", messages.Pin{Row: "none"}, messages.ErrNotFound)
	contains(t, "while loaded", exposition(t, node.Actors().Metrics()), "\nquire_sessions_loaded 1\n")
	node.FailAppends(errors.New("full"))
	refused(t, node, "customer-7", messages.Send{Text: "again"}, messages.ErrUnavailable)
	node.FailAppends(nil)
	node.Stop()
	for !strings.Contains(exposition(t, node.Actors().Metrics()), "\nquire_subscribers 0\n") {
		time.Sleep(time.Millisecond)
	}

	got := exposition(t, node.Actors().Metrics())
	for _, want := range []string{
		`quire_turns_total{stop="done"} 1`,
		`quire_tokens_total{model="scripted",provider="anthropic",type="input"} 1e+06`,
		`quire_tokens_total{model="scripted",provider="anthropic",type="cache_read"} 800`,
		`quire_cost_total{model="scripted",provider="anthropic"} 1`,
		`quire_model_attempt_seconds_count{model="scripted",outcome="ok",provider="anthropic"} 2`,
		`quire_model_attempt_seconds_count{model="scripted",outcome="rate_limit",provider="anthropic"} 1`,
		`quire_tool_call_seconds_count{outcome="ok",tool="note"} 1`,
		`quire_commands_refused_total{kind="not_found"} 1`,
		`quire_session_failures_total 1`,
		`quire_sessions_loaded 0`,
		`quire_sessions_loaded_bytes 0`,
	} {
		if !strings.Contains(got, "\n"+want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
	// A label that callers or models could choose would grow without bound.
	equal(t, "a label holds an id or an invented name", strings.Contains(got, "customer") || strings.Contains(got, "invented"), false)
	for _, elsewhere := range []prometheus.Gatherer{other.Actors().Metrics(), prometheus.DefaultGatherer} {
		equal(t, "another registry has the turn", strings.Contains(exposition(t, elsewhere), "quire_turns_total"), false)
	}
}
