// Package door is how Quire calls model providers.
//
// # Choose a model
//
// Fill in a [Model], and give it to an agent of package actors. Its [Provider] says
// whose API to speak, and [StaticKey] supplies an API key. For a model on Amazon
// Bedrock, Vertex AI or Azure, the packages bedrock, vertex and azure below this one
// find the [Credentials]. For tests, package doortest is a scripted provider.
//
// [Model], [Prices], [Provider], [ProviderTool], [Credentials] and their helpers are
// all that a program needs from this package.
//
// # Machinery
//
// The rest is exported for package actors, and may change between releases. An [Adapter]
// alone knows its provider's wire format. It encodes history, makes each request
// with [Manufacture], parses the streamed reply, classifies errors and retries.
package door

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/quire/quire/door/internal/awsevents"
	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/door/internal/stream"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// encoderVersion goes up with any change to the bytes of a segment, a filler, a system prompt or a tool.
const encoderVersion = 2

// What assembly says where a provider needs a turn that the transcript lacks.
const (
	userFiller  = "Continue."
	replyFiller = "(no reply)"
)

// format is one wire format's side of a request.
type format interface {
	layout() layout
	// path returns what follows the base URL.
	path(model string) string
	// system returns a system prompt, open where a cache mark would go, and what closes it.
	system(d *dialect, quoted string) (wire, closing string)
	// tool returns one tool, given as JSON values.
	tool(name, description, parameters string) string
	input(w *writer, input fold.Content)
	reply(w *writer, blocks []fold.Block)
	// media returns a block that holds an attachment, as the JSON before and
	// after its base64. The last brace is left out.
	media(file messages.Attachment) (before, after string)
	// settings writes every field but the system prompt, the tools and the history.
	settings(f fields, a *Adapter, o options)
}

// layout is the fixed text of a format.
type layout struct {
	name                 string
	stream               stream.Format
	keyHeader, keyPrefix string
	version              string // of Anthropic's API, for a header
	query                string // what every URL needs
	history              string // opens the list of messages
	systemInHistory      bool
	// openOurs and closeOurs enclose our tools, within the list of all.
	openOurs, closeOurs string
	looseBlocks         bool   // see [fold.Profile.Kin]
	openText            string // a block of the user's text, up to its string
	resultMark          string // first appears in a segment where its results begin
}

// Adapter calls one model. It is safe for concurrent use, and is meant to be
// shared by every session that uses the model.
type Adapter struct {
	model    Model
	dialect  dialect
	layout   layout
	profile  fold.Profile
	endpoint endpoint
	thinking thinking
	// hasOwnAddress says that the model was given a BaseURL.
	hasOwnAddress bool
	// providerTools declares the tools that the provider is to run.
	providerTools string

	settings                string // for a request with no options
	userFiller, replyFiller fold.Segment

	transport        http.RoundTripper
	schemas          schemaCache
	writers, parsers sync.Pool
	eventReaders     sync.Pool
	throttling       throttling
	window           *serverWindow
	reached          atomic.Bool // some request has had an answer, so the address is right
	// refused holds the optional fields that the host has turned out to refuse.
	refused atomic.Uint32
}

// NewAdapter checks a model and fills in its defaults. It makes no request.
// An error is a [messages.ErrInvalid].
func NewAdapter(model Model) (*Adapter, error) { return newAdapter(model, model.dialect()) }

func newAdapter(model Model, d dialect) (*Adapter, error) {
	if d.format == nil {
		return nil, messages.ErrInvalid.Errorf("unknown provider %q: use one of %v", model.Provider, Providers())
	}
	hasOwnAddress := strings.TrimSpace(model.BaseURL) != ""
	err := model.locate(d)
	a := &Adapter{model: model.withDefaults(d), dialect: d, layout: d.format.layout(), transport: model.Transport, hasOwnAddress: hasOwnAddress}
	if err == nil {
		err = a.model.validate(d)
	}
	if err == nil {
		a.thinking, err = a.model.thinking(&d)
	}
	if err == nil {
		a.providerTools, err = d.providerTools.declare(model.ProviderTools)
	}
	if err == nil {
		a.endpoint, err = newEndpoint(a.model, d)
	}
	if err != nil {
		return nil, messages.ErrInvalid.Errorf("model %s: %v", model, err)
	}
	if _, removed := a.model.Extra[d.sessionKey]; removed {
		a.dialect.sessionKey = ""
	}
	if a.transport == nil {
		a.transport = newTransport()
	}
	a.profile = fold.Profile{
		Format: fmt.Sprintf("%s/%d host=%s media=%t", a.layout.name, encoderVersion, d.host, d.media.count > 0),
		Origin: messages.Origin{Provider: string(model.Provider), Model: model.Name},
		Refeed: a.model.Refeed,
		Bound:  d.bound,
	}
	if a.layout.looseBlocks {
		a.profile.Kin = kin{model.Provider, d.host}
	}
	if a.providerTools != "" {
		// They are a part of the prefix that reasoning is bound to.
		a.profile.Format += fmt.Sprint(" tools=", slices.Sorted(slices.Values(model.ProviderTools)))
	}
	a.window = newServerWindow(model)
	a.writers.New = func() any { return &writer{adapter: a} }
	a.parsers.New = func() any { return new(stream.Parser) }
	a.eventReaders.New = func() any { return new(awsevents.Reader) }
	a.settings = a.encodeSettings(options{})
	a.userFiller = a.encode(fold.Span{Input: fold.Content{Text: userFiller}})
	a.replyFiller = a.encode(fold.Span{Reply: []fold.Block{{Kind: messages.PartText, Text: replyFiller}}})
	a.replyFiller.Reply = true
	return a, nil
}

// Model returns the model, with its defaults filled in.
func (a *Adapter) Model() Model { return a.model.clone() }

// Address returns the base URL without credentials or a query, which may be stored.
func (a *Adapter) Address() string {
	u, _ := url.Parse(a.model.BaseURL) // the endpoint was made of it
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

// String returns "provider/name".
func (a *Adapter) String() string { return a.model.String() }

// GoString keeps credentials out of %#v.
func (a *Adapter) GoString() string { return fmt.Sprintf("door.Adapter(%q)", a.String()) }

// Encoder returns the encoder of the transcripts that this adapter can send.
func (a *Adapter) Encoder() fold.Encoder { return fold.Encoder{Profile: a.profile, Encode: a.encode} }

// Close drops the idle connections of the adapter's own transport. Calls in progress go on.
func (a *Adapter) Close() {
	if own, ok := a.transport.(*http.Transport); ok && a.model.Transport == nil {
		own.CloseIdleConnections()
	}
}

// System is an encoded system prompt. It is immutable. The zero System is none.
type System struct {
	profile       fold.Profile
	wire, closing string
	text          string
	sum           uint32 // of wire
}

// Tokens estimates the prompt's size.
func (s System) Tokens() int { return estimate(len(s.wire)) }

// System encodes a system prompt. Blank text gives none.
func (a *Adapter) System(text string) System {
	if blank(text) {
		return System{}
	}
	s := System{profile: a.profile, text: text}
	s.wire, s.closing = a.dialect.format.system(&a.dialect, rawjson.Quote(text))
	s.sum = crc32.Checksum([]byte(s.wire), castagnoli)
	return s
}

// blank reports whether a provider could call the text empty.
func blank(text string) bool {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\uFEFF' }) == ""
}

// estimate guesses the tokens in that many bytes of a request.
func estimate(size int) int { return (size + 3) / 4 }
