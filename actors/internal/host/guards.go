package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// Guard is actors.Guard.
type Guard func(ctx context.Context, text string) (string, error)

// bind returns the guard as it is called under a context, or nil if there is none. All of its
// failures block. Only a reason that it gives on purpose is kept, since any other error may quote the text.
func (g Guard) bind(ctx context.Context, logger *slog.Logger) blobs.Guard {
	if g == nil {
		return nil
	}
	return func(text string) (string, error) {
		allowed, err := callHook(ctx, logger, func(ctx context.Context) (string, error) { return g(ctx, text) })
		if err == nil {
			return allowed, nil
		}
		known, isKnown := errors.AsType[*messages.Error](err)
		switch {
		case isKnown && known != nil && known.Kind == messages.ErrBadAnswer:
			return "", sentBack{fmt.Sprintf("%.2000s", known.Message)}
		case isKnown && known != nil && known.Kind == messages.ErrBlocked:
			return "", messages.ErrBlocked.Errorf("%.2000s", known.Message)
		case !isKnown && errors.Is(err, messages.ErrBlocked):
			return "", messages.ErrBlocked.Errorf("a guard has blocked it")
		case ctx.Err() == nil:
			logger.Warn("a guard failed, and so blocks", "session", InvocationOf(ctx).Session, "type", fmt.Sprintf("%T", err))
		}
		return "", messages.ErrBlocked.Errorf("a guard could not check it")
	}
}

// sentBack blocks a text, and for a reply, asks for another. The correction is for the model alone.
type sentBack struct{ correction string }

func (s sentBack) Error() string { return s.Unwrap().Error() }
func (sentBack) Unwrap() error   { return messages.ErrBlocked.Errorf("a guard has not accepted it") }

// replyGuard is a guard for one part of a reply.
type replyGuard func(text string, part messages.PartKind, call messages.ToolCall) (string, error)

func (g Guard) bindToReply(ctx context.Context, logger *slog.Logger) replyGuard {
	if g == nil {
		return nil
	}
	return func(text string, part messages.PartKind, call messages.ToolCall) (string, error) {
		if strings.TrimSpace(text) == "" {
			return text, nil
		}
		invocation := InvocationOf(ctx)
		invocation.Part, invocation.Call = part, call
		return g.bind(WithInvocation(ctx, invocation), logger)(text)
	}
}

// forSummary shows the guard the text of a compaction as such.
func (guard replyGuard) forSummary() replyGuard {
	return func(text string, part messages.PartKind, call messages.ToolCall) (string, error) {
		if part == messages.PartText {
			part = messages.PartSummary
		}
		return guard(text, part, call)
	}
}

// filter leaves in a model call's result only what the guard allows.
func (guard replyGuard) filter(done *turn.ModelDone) {
	reply, err := guard.apply(done.Reply.Message)
	if err == nil {
		done.Reply.Message = reply
		return
	}
	done.Reply.Wasted, done.Reply.Message, done.Err = done.Reply.Wasted.Add(reply.Usage), messages.Assistant{}, err
	if back, ok := errors.AsType[sentBack](err); ok {
		done.Correction = back.correction
	}
}

func (guard replyGuard) apply(reply messages.Assistant) (allowed messages.Assistant, err error) {
	allowed = reply
	allowed.ToolCalls = slices.Clone(reply.ToolCalls)
	if allowed.Content, err = guard(reply.Content, messages.PartText, messages.ToolCall{}); err != nil {
		return allowed, err
	}
	for i, call := range reply.ToolCalls {
		if allowed.ToolCalls[i].Arguments, err = guard(call.Arguments, messages.PartCall, call); err != nil {
			return allowed, err
		}
	}
	isSame := allowed.Content == reply.Content && slices.Equal(allowed.ToolCalls, reply.ToolCalls)
	if isSame && guard.passes(reply.Reasoning, messages.PartReasoning) && guard.passes(sourcesOf(reply), messages.PartProvider) {
		return reply, nil
	}
	// Reasoning cannot be rewritten, as providers sign it. What they attach may repeat what was taken out.
	allowed.Reasoning, allowed.Parts, allowed.Citations = "", nil, nil
	if reply.UsedProviderTools() { // the reply still rests on untrusted text
		allowed.Parts = []messages.Part{{Kind: messages.PartProvider, Text: "(withheld)"}}
	}
	return allowed, nil
}

func (guard replyGuard) passes(text string, part messages.PartKind) bool {
	allowed, blocked := guard(text, part, messages.ToolCall{})
	return blocked == nil && allowed == text
}

// sourcesOf returns what the provider's own tools have brought into a reply.
func sourcesOf(reply messages.Assistant) string {
	var lines []string
	for _, part := range reply.Parts {
		lines = append(lines, part.Text)
		if part.Kind == messages.PartProvider || part.Kind == messages.PartText {
			lines = append(lines, textsOnlyInBlock(part)...)
		}
	}
	for _, citation := range reply.Citations {
		lines = append(lines, citation.URL, citation.Title, citation.Quote)
	}
	return strings.Join(lines, "\n")
}

// textsOnlyInBlock returns the strings that a part's block has beyond its Text, which
// is cut and leaves members out. The block is stored, and sent back to the provider, whole.
func textsOnlyInBlock(part messages.Part) (texts []string) {
	block := json.NewDecoder(bytes.NewReader(part.Opaque))
	block.UseNumber()
	for previous := ""; ; {
		token, err := block.Token()
		if err != nil {
			return texts
		}
		text, _ := token.(string)
		isCiphertext := slices.Contains(ciphertextMembers, previous)
		if !isCiphertext && !strings.Contains(part.Text, text) {
			texts = append(texts, text)
		}
		previous = text
	}
}

// ciphertextMembers hold long random text, in which a guard could only find something by chance.
var ciphertextMembers = []string{"encrypted_content", "encrypted_stdout", "encrypted_index", "thoughtSignature"}
