package door

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quire/quire/door/internal/catalog"
)

// cacheWriteMarkup is what providers that charge for a cache write ask, as a multiple of the input price.
const cacheWriteMarkup = 1.25

// regionalMarkup is what a cloud asks for a Claude, from 4.5 on, that is served within one geography.
const regionalMarkup = 1.1

// known returns what the catalogue says of the model, or the zero value. A base
// URL of one's own changes nothing: a gateway serves the model that it names.
func (m *Model) known() catalog.Model {
	provider, name := m.Provider, m.Name
	if cloud := provider.dialect().cloud; cloud != nil {
		provider, name = cloud.maker(name)
	}
	known, _ := catalog.Lookup(string(provider), name)
	return known
}

// prices returns the user's prices, or else the catalogue's. The two are never mixed, as their currencies may differ.
func (m *Model) prices(d dialect, known catalog.Model) Prices {
	own := m.Prices
	if own == (Prices{}) {
		return m.listPrices(d, known)
	}
	chargesForWrites := d.cacheMarks || known.Prices.CacheWrite > known.Prices.Input
	if chargesForWrites {
		own.CacheWrite = cmp.Or(own.CacheWrite, own.Input*cacheWriteMarkup)
	}
	return own
}

func (m *Model) listPrices(d dialect, known catalog.Model) Prices {
	if d.providerTools.chargesForCode && slices.Contains(m.ProviderTools, CodeExecution) {
		return Prices{} // a part of the cost is unknown, and must not be taken for zero
	}
	list := known.Prices
	p := Prices{Input: list.Input, Output: list.Output, CacheRead: list.CacheRead, CacheWrite: list.CacheWrite, Free: list.Free}
	if list.Input > 0 && slices.Contains(m.ProviderTools, WebSearch) {
		p.Search = d.providerTools.searchPrice
	}
	if d.host == Anthropic && d.cloud != nil && d.cloud.regional != nil && d.cloud.regional(m) {
		for _, price := range []*float64{&p.Input, &p.Output, &p.CacheRead, &p.CacheWrite} {
			*price *= regionalMarkup
		}
	}
	return p
}

// anthropicOutput returns the max_tokens that Anthropic's format cannot do without.
// Thinking counts against it, and only what is used is paid for, so it is as high as is safe.
func (m *Model) anthropicOutput(known catalog.Model) int {
	if known.Output > 0 {
		return known.Output
	}
	// Other hosts speak this format too, for models of any size.
	modest := m.ThinkingBudget + min(max(m.ContextWindow/8, 1024), 16384)
	switch {
	case !strings.Contains(m.Name, "claude") || strings.Contains(m.Name, "claude-3"):
		return modest
	case m.Effort == "" || m.Effort == noEffort:
		return max(modest, 32_000) // every Claude from 4 on takes this much
	}
	return 64_000 // and every one that has efforts takes this
}
