package yamlfile

import (
	"fmt"
	"slices"
	"strings"
)

var withoutSeparators = strings.NewReplacer("-", "", "_", "", " ", "")

// Suggest names the known word that an unknown one is most like, or else lists them all.
func Suggest(word string, known []string) string {
	const longestWord = 64
	if len(known) == 0 {
		return "there are none"
	}
	known = slices.Sorted(slices.Values(known))
	bare := func(word string) string { return withoutSeparators.Replace(strings.ToLower(word)) }
	typed := bare(word[:min(len(word), longestWord)])
	best, fewest := "", min(len(typed)/2, 2)+1
	for _, candidate := range known {
		if edits := editDistance(typed, bare(candidate)); edits < fewest {
			best, fewest = candidate, edits
		}
	}
	if best == "" {
		return "use one of " + strings.Join(known, ", ")
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// editDistance counts the bytes to insert, delete or replace that make one text of another.
func editDistance(from, to string) int {
	row := make([]int, len(to)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(from) {
		above := slices.Clone(row)
		row[0] = i + 1
		for j := range len(to) {
			replaced := above[j]
			if from[i] != to[j] {
				replaced++
			}
			row[j+1] = min(replaced, above[j+1]+1, row[j]+1)
		}
	}
	return row[len(to)]
}
