// Package toolsearch ranks tools for a query, by BM25 over their names, descriptions and parameters.
package toolsearch

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/quire/quire/door"
)

// The fields of a tool, and how much a word counts in each.
const (
	inName = iota
	inDescription
	inParameters
	fields
)

var weights = [fields]float64{inName: 4, inDescription: 1, inParameters: 0.4}

const (
	// BM25's usual constants: how soon repeats of a word stop counting, and how much a long text is discounted.
	saturation, lengthDiscount = 1.2, 0.75
	// weakShare is the share of the best score below which a match is noise.
	weakShare = 0.3
	// maxTerms bounds the words of a query that are looked up.
	maxTerms = 64
)

// Index is immutable, and safe for concurrent use.
type Index struct {
	names []string
	// counts holds, for each stem, its weighted count in each tool that has it.
	counts map[string]map[int]float64
}

// New indexes tools.
func New(tools []door.Tool) *Index {
	x := &Index{counts: map[string]map[int]float64{}}
	texts := make([][fields][]string, len(tools))
	var average [fields]float64
	for i, tool := range tools {
		x.names = append(x.names, tool.Name)
		texts[i] = [fields][]string{terms(tool.Name), terms(tool.Description), terms(strings.Join(parameterTexts(tool.Schema), " "))}
		for field, text := range texts[i] {
			average[field] += float64(len(text)) / float64(len(tools))
		}
	}
	for i := range texts {
		for field, text := range texts[i] {
			for _, term := range text {
				if x.counts[term] == nil {
					x.counts[term] = map[int]float64{}
				}
				x.counts[term][i] += weights[field] / (1 - lengthDiscount + lengthDiscount*float64(len(text))/average[field])
			}
		}
	}
	return x
}

// terms returns the stems of a text's words. What is written as one word in mixed case also counts whole, so "GitHub" meets "github".
func terms(text string) (stems []string) {
	for _, whole := range strings.FieldsFunc(text, func(r rune) bool { return !inWord(r) }) {
		parts := words(whole)
		if len(parts) > 1 {
			parts = append(parts, strings.ToLower(whole))
		}
		for _, word := range parts {
			if !slices.Contains(fillers, word) {
				stems = append(stems, stem(word))
			}
		}
	}
	return stems
}

// parameters is the part of a JSON Schema that has words worth finding.
type parameters struct {
	Description         string
	Enum                []string
	Properties          map[string]parameters
	Defs                map[string]parameters `json:"$defs"`
	Items               *parameters
	AnyOf, OneOf, AllOf []parameters
}

func parameterTexts(schema json.RawMessage) []string {
	var root parameters
	_ = json.Unmarshal(schema, &root) // a keyword of another shape is passed over
	return root.appendTexts(nil)
}

func (p parameters) appendTexts(texts []string) []string {
	texts = append(append(texts, p.Description), p.Enum...)
	texts = slices.AppendSeq(texts, maps.Keys(p.Properties))
	inner := slices.Concat(p.AnyOf, p.OneOf, p.AllOf, slices.Collect(maps.Values(p.Properties)), slices.Collect(maps.Values(p.Defs)))
	if p.Items != nil {
		inner = append(inner, *p.Items)
	}
	for _, schema := range inner {
		texts = schema.appendTexts(texts)
	}
	return texts
}

// Search returns the names of the tools that match, best first. A query that is only names of tools gives just those.
func (x *Index) Search(query string) []string {
	named, isAll := x.named(query)
	if isAll {
		return named
	}
	scores := map[int]float64{}
	queried := terms(query)
	for _, term := range slices.Compact(slices.Sorted(slices.Values(queried[:min(len(queried), maxTerms)]))) {
		counts := x.lookUp(term)
		rarity := math.Log(1 + (float64(len(x.names)-len(counts))+0.5)/(float64(len(counts))+0.5))
		for tool, count := range counts {
			scores[tool] += rarity * count / (count + saturation)
		}
	}
	ranked := slices.SortedFunc(maps.Keys(scores), func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(x.names[a], x.names[b]))
	})
	found := named
	for _, tool := range ranked {
		if scores[tool] >= scores[ranked[0]]*weakShare && !slices.Contains(named, x.names[tool]) {
			found = append(found, x.names[tool])
		}
	}
	return found
}

// named returns the tools that a query names, and whether it has nothing else. A name that is one plain word
// may be meant as a word: it counts only among other names, and the search still goes on.
func (x *Index) named(query string) (names []string, isAll bool) {
	hasOtherWords := false
	for _, token := range strings.FieldsFunc(query, func(r rune) bool { return !inWord(r) && r != '_' && r != '-' }) {
		at := slices.Index(x.names, token)
		if at < 0 {
			at = slices.IndexFunc(x.names, func(name string) bool { return strings.EqualFold(name, token) })
		}
		if at < 0 {
			hasOtherWords = true
		} else if !slices.Contains(names, x.names[at]) {
			names = append(names, x.names[at])
		}
	}
	isPlainWord := func(name string) bool { return len(words(name)) < 2 }
	if hasOtherWords {
		return slices.DeleteFunc(names, isPlainWord), false
	}
	return names, !slices.ContainsFunc(names, isPlainWord)
}

// lookUp returns a term's counts. Where a tool lacks it, a word that begins with it counts half, as "repository" does for "repo".
func (x *Index) lookUp(term string) map[int]float64 {
	const shortestPrefix = 3
	counts := map[int]float64{}
	for known, inTools := range x.counts {
		share := 1.0
		if known != term {
			if share = 0.5; len(term) < shortestPrefix || !strings.HasPrefix(known, term) {
				continue
			}
		}
		for tool, count := range inTools {
			counts[tool] = max(counts[tool], count*share)
		}
	}
	return counts
}

// Topics returns up to limit of the words that the most tools have in their names.
func Topics(tools []door.Tool, limit int) []string {
	counts := map[string]int{}
	for _, tool := range tools {
		for _, word := range words(tool.Name) {
			if len(word) > 1 && word[0] > '9' && !slices.Contains(fillers, word) {
				counts[word]++
			}
		}
	}
	topics := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return topics[:min(len(topics), limit)]
}
