package main

import (
	"slices"
	"testing"

	"github.com/quire/quire/examples/bench/harness/bench"
	"github.com/quire/quire/persistence/pgstore/pgtest"
)

func built(t *testing.T) rig {
	bin := t.TempDir()
	if err := build(bin, []string{"../.."}); err != nil {
		t.Fatal(err)
	}
	return rig{bin: bin, server: pgtest.New(t)}
}

// The harness itself fails a driver that holds, asks for or runs other than what the workload says.
func TestQuireDriver(t *testing.T) {
	r := built(t)
	t.Run("does the floor's work", func(t *testing.T) {
		for _, l := range []line{{}, {failures: bench.MaxRetries}, {http2: true}} {
			l.flags = "-mode fleet -sessions 3 -history 32"
			want := mustRun(t, l, r, floor)
			for _, d := range slices.Concat(ours[1:], disk) {
				got := mustRun(t, l, r, d)
				if got.Steps != want.Steps || got.AttemptsPerStep != int64(l.failures+1) || got.BodyBytes < want.BodyBytes*9/10 {
					t.Errorf("got %+v\nand from the floor %+v", got, want)
				}
			}
		}
	})
	t.Run("allocates at most 120 KB a step at any length of history", func(t *testing.T) {
		for _, d := range ours[1:] {
			for _, history := range []string{"100", "1024", "10240"} {
				if got := mustRun(t, line{flags: "-rounds 3 -history " + history}, r, d); got.BytesPerStep > 120_000 {
					t.Errorf("%s at %s KiB: %d bytes", d.wire, history, got.BytesPerStep)
				}
			}
		}
	})
}

func mustRun(t *testing.T, l line, r rig, d driver) bench.Result {
	t.Helper()
	result, err := r.run(l, d)
	if err != nil {
		t.Fatalf("%+v, %+v: %v", d, l, err)
	}
	return result
}
