package httpapi

import (
	"slices"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

const (
	maxSearchSize = 1024
	// searchPages bounds the work of one request, as no index knows the words.
	searchPages = 10
)

// search is [web.Exchange.List] for the sessions that have each word of a text.
// It reads only what the caller is shown, so a match gives nothing hidden away.
func (x *exchange) search(query actors.Query, text string) (found actors.Page, isIndexed bool, err error) {
	if len(text) > maxSearchSize {
		return found, false, web.Errorf(messages.ErrInvalid, "search is over the limit of %d bytes", maxSearchSize)
	}
	words := strings.Fields(strings.ToLower(text))
	if len(words) == 0 {
		return x.List(query)
	}
	wanted := query.Limit
	found.Sessions, query.Limit = []actors.Listing{}, persistence.MaxPage
	for range searchPages {
		var page actors.Page
		if page, isIndexed, err = x.List(query); err != nil {
			return found, false, err
		}
		for i, listing := range page.Sessions {
			if !hasWords(listing, isIndexed, words) {
				continue
			}
			found.Sessions = append(found.Sessions, listing)
			if len(found.Sessions) == wanted {
				// A cursor is opaque, so the store is asked for the page that ends here.
				query.Limit = i + 1
				page, _, err = x.List(query)
				found.Next = page.Next
				return found, isIndexed, err
			}
		}
		if found.Next, query.After = page.Next, page.Next; page.Next == "" {
			break
		}
	}
	return found, isIndexed, nil
}

func hasWords(listing actors.Listing, isIndexed bool, words []string) bool {
	texts := []string{listing.ID}
	if isIndexed {
		texts = append(texts, listing.Title)
		for key, value := range listing.Labels {
			texts = append(texts, key+":"+value)
		}
	}
	all := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
}
