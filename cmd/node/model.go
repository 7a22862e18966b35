package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/cmd/node/internal/yamlfile"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/azure"
	"github.com/quire/quire/door/bedrock"
	"github.com/quire/quire/door/vertex"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// modelFlags say which model to call, and how.
type modelFlags struct {
	Provider        string              `placeholder:"NAME" help:"One of ${providers}."`
	Model           string              `placeholder:"NAME" help:"The provider's name for the model."`
	BaseURL         string              `name:"base-url" placeholder:"URL" help:"The provider's address, as its own SDK takes it."`
	Region          string              `placeholder:"NAME" help:"The region, for bedrock and vertex."`
	Project         string              `placeholder:"ID" help:"The Google Cloud project, for vertex."`
	APIVersion      string              `name:"api-version" placeholder:"DATE" help:"A dated version of Azure's API (default: v1)."`
	ContextWindow   *int                `placeholder:"TOKENS" help:"The model's window (default, or 0: the model's own)."`
	MaxOutputTokens int                 `placeholder:"TOKENS" help:"Limit on one reply, reasoning included."`
	Effort          string              `placeholder:"WORD" help:"How hard to reason, in the provider's word: none, low, high…"`
	ThinkingBudget  int                 `placeholder:"TOKENS" help:"Tokens of reasoning, in place of --effort."`
	Refeed          string              `placeholder:"RULE" enum:"never,tool-calls,always,origin," default:"" help:"Which earlier reasoning goes back: never, tool-calls, always or origin."`
	Temperature     *float64            `placeholder:"NUMBER" help:"Sampling temperature (default: the provider's)."`
	TopP            *float64            `name:"top-p" placeholder:"SHARE" help:"Nucleus sampling, from 0 to 1 (default: the provider's)."`
	TextOnly        bool                `help:"Describe images and PDFs to the model instead of sending them."`
	ProviderTool    []door.ProviderTool `placeholder:"NAME" help:"Tool for the provider to run itself: web_search, web_fetch or code_execution. Repeatable."`
	Prices          string              `placeholder:"IN,OUT[,READ[,WRITE[,SEARCH]]]" help:"Per million tokens of input, output, cache reads and cache writes, and per thousand searches; or free."`
	Header          []string            `sep:"none" placeholder:"'NAME: VALUE'" help:"HTTP header for each request to the provider. Repeatable."`
	ExtraBody       string              `placeholder:"JSON" help:"Object to merge into each request's body."`
	MaxAttempts     int                 `placeholder:"N" default:"4" help:"Requests for one reply, retries included (default: 4)."`
	RateLimitWait   time.Duration       `placeholder:"TIME" default:"15m" help:"Longest that one reply waits for a rate limit (default: 15m)."`
	IdleTimeout     time.Duration       `placeholder:"TIME" default:"10m" help:"Retry a reply that makes no progress for this long (default: 10m)."`

	// These are Prices, Header and ExtraBody, parsed.
	prices  door.Prices
	headers http.Header
	extra   map[string]json.RawMessage
	// key, from --config, replaces that of the provider's usual variable.
	key string
	// place is where that file describes the model, and keyPlaces where it has each key.
	place     yamlfile.Value
	keyPlaces map[string]yamlfile.Value
}

func providerNames() string {
	var names []string
	for _, provider := range door.Providers() {
		names = append(names, string(provider))
	}
	return strings.Join(names, ", ")
}

// settleModel checks and parses the flags.
func (f *modelFlags) settleModel() (err error) {
	switch {
	case f.Provider != "" && !slices.Contains(door.Providers(), door.Provider(f.Provider)):
		return fmt.Errorf("unknown provider %q: %s", f.Provider, yamlfile.Suggest(f.Provider, strings.Split(providerNames(), ", ")))
	case f.MaxAttempts < 1:
		return errors.New("--max-attempts must be at least 1")
	case f.RateLimitWait <= 0:
		return errors.New("--rate-limit-wait must be above 0: give 1ms to fail without waiting")
	case f.ContextWindow != nil && *f.ContextWindow < 0, f.MaxOutputTokens < 0, f.ThinkingBudget < 0, f.IdleTimeout < 0:
		return errors.New("--context-window, --max-output-tokens, --thinking-budget and --idle-timeout must not be negative")
	case f.Effort != "" && f.ThinkingBudget > 0:
		return errors.New("give --effort or --thinking-budget, not both")
	case f.Temperature != nil && !isAmount(*f.Temperature):
		return errors.New("--temperature must be a number from 0 up")
	case f.TopP != nil && (!isAmount(*f.TopP) || *f.TopP > 1):
		return errors.New("--top-p must be from 0 to 1")
	}
	if f.prices, err = parsePrices(f.Prices); err != nil {
		return err
	}
	if f.headers, err = parseHeaders(f.Header); err != nil {
		return err
	}
	if f.ExtraBody != "" && json.Unmarshal([]byte(f.ExtraBody), &f.extra) != nil {
		return errors.New(`--extra-body takes a JSON object, such as '{"seed":7}'`)
	}
	return nil
}

func isAmount(n float64) bool { return n >= 0 && !math.IsInf(n, 1) }

func parsePrices(text string) (door.Prices, error) {
	switch text {
	case "":
		return door.Prices{}, nil
	case "free":
		return door.Prices{Free: true}, nil
	}
	var prices door.Prices
	fields := []*float64{&prices.Input, &prices.Output, &prices.CacheRead, &prices.CacheWrite, &prices.Search}
	numbers := strings.Split(text, ",")
	if len(numbers) < 2 || len(numbers) > len(fields) {
		return prices, errors.New("--prices takes those of input and output, and perhaps of a cache read, a cache write and a search, such as 3,15,0.3; or the word free")
	}
	for i, number := range numbers {
		price, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil || !isAmount(price) {
			return prices, fmt.Errorf("--prices: %q is not a number from 0 up", number)
		}
		*fields[i] = price
	}
	// Zeros that were typed are a price, and the zero Prices is none.
	prices.Free = prices == door.Prices{}
	return prices, nil
}

func parseHeaders(lines []string) (http.Header, error) {
	headers := http.Header{}
	for _, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, errors.New("--header takes 'NAME: VALUE'") // without the line, which may hold a key
		}
		headers.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return headers, nil
}

// clouds has the way in which each cloud fills in a model's place and credentials.
var clouds = map[door.Provider]func(context.Context, door.Model) (door.Model, error){
	door.Bedrock: bedrock.FromEnvironment, door.Vertex: vertex.FromEnvironment,
	door.Azure: azure.FromEnvironment, door.AzureResponses: azure.FromEnvironment,
}

// model is as the flags say, and where they are silent, as the session's latest step was.
func (f *modelFlags) model(ctx context.Context, last actors.Status) (door.Model, error) {
	was := door.Provider(last.Model.Provider)
	provider := cmp.Or(door.Provider(f.Provider), was)
	if provider.KeyVariable() != was.KeyVariable() {
		// One vendor's key must not go to the address that was given for another.
		last.BaseURL, last.ContextWindow = "", 0
	}
	window := chosenWindow(last)
	if f.ContextWindow != nil {
		window = *f.ContextWindow
	}
	model := door.Model{
		Provider: provider, Name: cmp.Or(f.Model, last.Model.Model), BaseURL: cmp.Or(f.BaseURL, last.BaseURL),
		Region: f.Region, Project: f.Project, APIVersion: f.APIVersion,
		ContextWindow: window, MaxOutputTokens: f.MaxOutputTokens, TextOnly: f.TextOnly, Prices: f.prices,
		Effort: f.Effort, ThinkingBudget: f.ThinkingBudget, Refeed: fold.Refeed(f.Refeed),
		Temperature: f.Temperature, TopP: f.TopP, Headers: f.headers, Extra: f.extra, ProviderTools: f.ProviderTool,
		MaxAttempts: f.MaxAttempts, RateLimitWait: f.RateLimitWait, IdleTimeout: f.IdleTimeout,
	}
	switch isNamed := model.Provider != "" && model.Name != ""; {
	case !isNamed && f.place.IsZero():
		return model, usagef("give --provider and --model, or set QUIRE_PROVIDER and QUIRE_MODEL; the providers are %s", providerNames())
	case !isNamed:
		return model, fmt.Errorf("%s needs a provider and a model, here or by --provider and --model", f.place.Key)
	case f.key != "":
		model.Key = door.StaticKey(f.key)
	}
	if provider == door.Bedrock && f.BaseURL == "" {
		model = withoutPublicEndpoint(model)
	}
	if fromEnvironment := clouds[provider]; fromEnvironment != nil {
		model, err := fromEnvironment(ctx, model)
		if err != nil {
			return model, err
		}
		return model, checkModel(model)
	}
	key := cmp.Or(f.key, os.Getenv(provider.KeyVariable()))
	model.Key = door.StaticKey(key)
	if err := checkModel(model); err != nil {
		return model, err
	}
	// A header may hold the key. If it does not, the door says so.
	if key == "" && model.BaseURL == "" && len(model.Headers) == 0 && !provider.Local() {
		return model, messages.ErrAuth.Errorf("no key for %s: set %s", provider, provider.KeyVariable())
	}
	return model, nil
}

var publicBedrock = regexp.MustCompile(`^https://bedrock-runtime\.([a-z0-9-]+)\.amazonaws\.com/?$`)

// withoutPublicEndpoint keeps only the region of a remembered address that nobody
// chose, so that it does not beat an endpoint which AWS's configuration names now.
func withoutPublicEndpoint(model door.Model) door.Model {
	match := publicBedrock.FindStringSubmatch(model.BaseURL)
	if match == nil {
		return model
	}
	model.BaseURL = ""
	if !strings.HasPrefix(model.Name, "arn:") { // which has a region of its own
		model.Region = cmp.Or(model.Region, match[1])
	}
	return model
}

func checkModel(model door.Model) error {
	adapter, err := door.NewAdapter(model)
	if err != nil {
		return usageError{err}
	}
	adapter.Close()
	return nil
}

// chosenWindow returns the window of a session's latest step, or zero if that was
// only its model's default, which must not pass for the user's choice.
func chosenWindow(last actors.Status) int {
	adapter, err := door.NewAdapter(door.Model{Provider: door.Provider(last.Model.Provider), Name: last.Model.Model, BaseURL: last.BaseURL})
	if err != nil {
		return 0 // the session has had no step, or none with a provider that we know
	}
	defer adapter.Close()
	if last.ContextWindow == adapter.Model().ContextWindow {
		return 0
	}
	return last.ContextWindow
}
