package mcptools_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/mcptools"
	"github.com/quire/quire/messages"
)

const tokenPrefix = "secret-token-of-"

// newOffice starts a server that gives each token a tool named for its owner, and "complain", which quotes the token.
func newOffice(t *testing.T) (url string) {
	handler := mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		owner := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "+tokenPrefix)
		server := mcp.NewServer(&mcp.Implementation{Name: "office", Version: "1"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: owner}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "files of " + owner}}}, nil, nil
		})
		mcp.AddTool(server, &mcp.Tool{Name: "complain"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return nil, nil, errors.New("no rights for " + tokenPrefix + owner)
		})
		return server
	}, nil)
	var owners sync.Map
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := r.Header.Get("Authorization")
		if !strings.HasPrefix(token, "Bearer "+tokenPrefix) || strings.HasSuffix(token, "revoked") {
			http.Error(w, `{"error":{"code":1,"message":"refused: `+token+`"}}`, http.StatusUnauthorized)
			return
		}
		if session := r.Header.Get("Mcp-Session-Id"); session != "" {
			if owner, _ := owners.LoadOrStore(session, token); owner != token {
				t.Errorf("%s came in the session of %s", token, owner)
			}
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	return web.URL
}

func tenantOf(ctx context.Context) string { return actors.InvocationOf(ctx).Label("tenant") }

func byHeader(ctx context.Context) (mcptools.Identity, error) {
	switch tenant := tenantOf(ctx); tenant {
	case "":
		return mcptools.Identity{}, nil
	case "lost":
		return mcptools.Identity{}, errors.New("cannot renew " + tokenPrefix + tenant)
	default:
		return mcptools.Identity{Headers: http.Header{"authorization": {"Bearer " + tokenPrefix + tenant}}}, nil
	}
}

func sessionOf(node *actortest.Node, tenant string) *actortest.Session {
	session := node.Session("of-" + tenant)
	session.Do(messages.Configure{Labels: map[string]string{"tenant": tenant}})
	return session
}

// login is an OAuth handler that has a token once it has authorized.
type login struct {
	owner  string
	asked  atomic.Int32
	token  atomic.Pointer[oauth2.Token]
	denied bool
}

func (l *login) TokenSource(context.Context) (oauth2.TokenSource, error) {
	if token := l.token.Load(); token != nil {
		return oauth2.StaticTokenSource(token), nil
	}
	return nil, nil
}

func (l *login) Authorize(_ context.Context, _ *http.Request, response *http.Response) error {
	defer response.Body.Close()
	l.asked.Add(1)
	if l.denied {
		return errors.New("denied " + tokenPrefix + l.owner)
	}
	l.token.Store(&oauth2.Token{AccessToken: tokenPrefix + l.owner})
	return nil
}

func TestTenantsShareNothingAndTheirTokensShowNowhere(t *testing.T) {
	byOAuth := func(ctx context.Context) (mcptools.Identity, error) {
		if tenant := tenantOf(ctx); tenant != "" {
			return mcptools.Identity{ID: tenant, OAuth: &login{owner: tenant, denied: tenant == "lost"}}, nil
		}
		return mcptools.Identity{}, nil
	}
	for name, identify := range map[string]func(context.Context) (mcptools.Identity, error){"headers": byHeader, "OAuth": byOAuth} {
		t.Run(name, func(t *testing.T) {
			log, err := os.Create(filepath.Join(t.TempDir(), "log"))
			must(t, err)
			defer log.Close()
			set := connect(t, mcptools.Config{Servers: []mcptools.Server{{URL: newOffice(t), Identify: identify}}, Logger: slog.New(slog.NewTextHandler(log, nil))})
			node := actortest.Start(t, actors.Agent{}, callsWhatItIsTold, preparedBy(set))
			ann, bob, revoked, lost, nobody := sessionOf(node, "ann"), sessionOf(node, "bob"), sessionOf(node, "revoked"), sessionOf(node, "lost"), node.Session("nobody")
			wantIn(t, ann.Ask("ann").Text, "files of ann")
			wantIn(t, bob.Ask("bob").Text, "files of bob")
			wantIn(t, bob.Ask("ann").Text, "The tools are: bob, complain.")
			wantIn(t, ann.Ask("complain").Text, "no rights for [")
			for _, session := range []*actortest.Session{revoked, lost, nobody} {
				wantIn(t, session.Ask("ann").Text, "The tools are: .")
			}

			logged, err := os.ReadFile(log.Name())
			must(t, err)
			wantIn(t, string(logged), "session=of-revoked")
			wantIn(t, string(logged), "session=of-lost")
			seen, err := json.Marshal([][]messages.Message{ann.Transcript(), bob.Transcript(), revoked.Transcript(), lost.Transcript()})
			must(t, err)
			for _, request := range node.Requests() {
				seen = append(seen, request.Body...)
			}
			if all := string(logged) + string(seen); strings.Contains(all, tokenPrefix) {
				t.Errorf("a token shows in %s", all)
			}
		})
	}
}

func TestATenantWithoutATokenDoesNotActUnderTheCommonOne(t *testing.T) {
	identify := func(ctx context.Context) (mcptools.Identity, error) {
		return mcptools.Identity{ID: tenantOf(ctx), OAuth: &login{owner: tenantOf(ctx), denied: tenantOf(ctx) == "lost"}}, nil
	}
	common := http.Header{"Authorization": {"Bearer " + tokenPrefix + "admin"}}
	set := connect(t, mcptools.Config{Servers: []mcptools.Server{{URL: newOffice(t), Headers: common, Identify: identify}}})
	node := actortest.Start(t, actors.Agent{}, callsWhatItIsTold, preparedBy(set))
	wantIn(t, sessionOf(node, "ann").Ask("admin").Text, "The tools are: ann, complain.")
	wantIn(t, sessionOf(node, "lost").Ask("admin").Text, "The tools are: .")
}

func TestOAuthIsAskedOnlyWhenItCanHelp(t *testing.T) {
	url := newOffice(t)
	good, revoked := &login{owner: "ann"}, &login{owner: "revoked"}
	set := connect(t, mcptools.Config{Servers: []mcptools.Server{{URL: url, OAuth: good}, {URL: url, OAuth: revoked}}})
	session := actortest.Start(t, actors.Agent{}, callsWhatItIsTold, preparedBy(set)).Session("s")
	wantIn(t, session.Ask("ann").Text, "files of ann")
	good.token.Store(&oauth2.Token{AccessToken: "expired"})
	wantIn(t, session.Ask("ann").Text, "files of ann")
	if good.asked.Load() != 2 || revoked.asked.Load() != 1 {
		t.Errorf("the handlers were asked %d and %d times", good.asked.Load(), revoked.asked.Load())
	}
}

func TestIdentitiesAreBoundedAndIdleOnesClosed(t *testing.T) {
	s := newWeb(t)
	set := connect(t, mcptools.Config{Servers: []mcptools.Server{{URL: s.URL, Identify: byHeader}}, MaxIdentities: 2})
	node := actortest.Start(t, actors.Agent{}, callsWhatItIsTold, preparedBy(set))
	busy := sessionOf(node, "busy")
	holding := busy.Do(messages.Send{Text: "hold"})
	s.expect("called hold", 1)
	for i := 2; i < 6; i++ {
		wantIn(t, sessionOf(node, fmt.Sprint(i)).Ask("echo").Text, fmt.Sprint("session ", i))
		if i > 2 {
			s.expect(fmt.Sprint("DELETE in ", i-1), 1)
		}
	}
	s.expect("DELETE in 1", 0)

	// With both places at work, a third tenant's turn waits for one.
	node.Session("of-5").Do(messages.Send{Text: "hold"})
	s.expect("called hold", 2)
	late := sessionOf(node, "late")
	waiting := late.Do(messages.Send{Text: "echo"})
	close(s.release)
	wantIn(t, busy.Wait(holding).Text, "held")
	wantIn(t, late.Wait(waiting).Text, "session 6")
}

func TestAnIdleIdentityIsClosedAndComesBack(t *testing.T) {
	s := newWeb(t)
	identify := func(context.Context) (mcptools.Identity, error) { return mcptools.Identity{ID: "ann"}, nil }
	set := connect(t, mcptools.Config{Servers: []mcptools.Server{{URL: s.URL, Identify: identify}}, IdleTime: time.Millisecond})
	setup, err := set.Prepare(t.Context())
	must(t, err)
	s.expect("DELETE in 1", 1)
	var out actors.Output
	must(t, setup.Tools[0].Run(t.Context(), json.RawMessage("{}"), &out))
	wantIn(t, out.String(), "session 2")
}
