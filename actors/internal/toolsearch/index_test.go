package toolsearch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/door"
)

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"getHTTPHeaders_v2": "get http headers v 2", "list-PRs": "list prs", "__a__B": "a b", "Größe ändern!": "größe ändern", "查询天气": "查 询 天 气", "": "",
	} {
		if got := strings.Join(words(text), " "); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestRanking(t *testing.T) {
	index := New([]door.Tool{
		{Name: "github__create_issue", Description: "Open a new issue in a repository."},
		{Name: "github__list_issues", Description: "List the issues of a repository, to get an overview."},
		{Name: "github__deleteRepository", Description: "Removes it for good."},
		{Name: "jira_createTicket", Description: strings.Repeat("Files a ticket, which some call an issue. ", 30)},
		{Name: "get_weather", Description: "Get the forecast.", Schema: []byte(`{"properties":{"postalCode":{"type":["string"],"description":"Where"},"b":true}}`)},
		{Name: "convert", Schema: []byte(`{"properties":{"to":{"items":{"anyOf":[{"enum":["celsius",1]}]}}}}`)},
		{Name: "convert_currency", Description: "查询汇率"},
		{Name: "run_query", Description: "Runs SQL."},
	})
	for query, want := range map[string]string{
		"create an issue on GitHub": "github__create_issue", "creating tickets": "jira_createTicket", "delete repo": "github__deleteRepository",
		"listIssues": "github__list_issues", "what is the forecast": "get_weather", "postal code": "get_weather", "Celsius": "convert",
		"running queries": "run_query", "汇率": "convert_currency", "convert": "convert", "weather, but use run_query": "run_query",
	} {
		if got := index.Search(query); len(got) == 0 || got[0] != want {
			t.Errorf("%q finds %q, want %s first", query, got, want)
		}
	}
	for query, want := range map[string][]string{
		"RUN_QUERY, get_weather run_query": {"run_query", "get_weather"}, "get weather forecast": {"get_weather"}, "zebra": nil, "": nil, "the .* of": nil,
	} {
		if got := index.Search(query); !slices.Equal(got, want) {
			t.Errorf("%q finds %q, want just %q", query, got, want)
		}
	}
}

func TestEveryToolComesFirstForItsOwnName(t *testing.T) {
	tools := []door.Tool{{Name: "search", Description: "Ask the web."}, {Name: "me", Description: "Who is signed in."}, {Name: "issues"}, {Name: "issue"}}
	for i := range 20 {
		tools = append(tools, door.Tool{Name: fmt.Sprintf("search_%c", 'a'+i), Description: "Search, and search again."})
	}
	index := New(tools)
	for _, tool := range tools {
		if got := index.Search(tool.Name); len(got) == 0 || got[0] != tool.Name {
			t.Errorf("%q finds %q", tool.Name, got)
		}
	}
}
