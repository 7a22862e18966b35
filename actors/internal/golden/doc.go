// Package golden holds only tests, and the data that each released format must open for ever.
//
// A folder under testdata is never changed. A release that stores something new
// extends the workload, and adds a folder with: go test -run TestWrite -write NAME
package golden
