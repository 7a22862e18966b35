module github.com/quire/quire/examples/bench/harness

go 1.26.0
