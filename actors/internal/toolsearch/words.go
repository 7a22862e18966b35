package toolsearch

import (
	"strings"
	"unicode"
)

// words splits prose and names alike: "getHTTPHeaders_v2" is get, http, headers, v and 2.
// A script that has no spaces gives a word for each character.
func words(text string) (all []string) {
	runes := []rune(text)
	start := 0
	for i := range len(runes) + 1 {
		if i < len(runes) && inWord(runes[i]) && (i == start || !startsWord(runes, i)) {
			continue
		}
		if i > start {
			all = append(all, strings.ToLower(string(runes[start:i])))
		}
		if start = i; i < len(runes) && !inWord(runes[i]) {
			start++
		}
	}
	return all
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

func startsWord(runes []rune, i int) bool {
	previous, r := runes[i-1], runes[i]
	switch {
	case unicode.IsDigit(previous) != unicode.IsDigit(r), isUnspaced(previous), isUnspaced(r):
		return true
	case !unicode.IsUpper(r):
		return false
	}
	// The last capital of an acronym begins the next word, unless only the "s" of a plural follows.
	isLower := func(at int) bool { return at < len(runes) && unicode.IsLower(runes[at]) }
	return !unicode.IsUpper(previous) || (isLower(i+1) && (runes[i+1] != 's' || isLower(i+2)))
}

func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// fillers say nothing of a tool.
var fillers = strings.Fields("a an and are as at be by for from i in is it me my of on or that the this to with")

// stem drops the endings of English plurals and verbs, so that "creates", "created" and "creating" meet "create".
func stem(word string) string {
	const shortest = 3
	for _, ending := range []string{"ing", "ies", "ied", "ed", "s"} {
		root, found := strings.CutSuffix(word, ending)
		if !found || len(root) < shortest || (ending == "s" && strings.HasSuffix(root, "s")) {
			continue
		}
		if word = root; strings.HasPrefix(ending, "ie") {
			word += "y"
		}
		break
	}
	if len(word) > shortest {
		word = strings.TrimSuffix(word, "e")
	}
	if n := len(word); n > shortest && word[n-1] == word[n-2] && 'a' <= word[n-1] && word[n-1] <= 'z' {
		word = word[:n-1] // as in "running"
	}
	return word
}
