package engine

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/runtime/internal/guesttest"
)

const (
	testPage  = 64 << 10
	testLimit = 64 * testPage
)

// testImage also returns what every memory made from it must start as.
func testImage(t *testing.T) (from *image, start []byte) {
	start = append(bytes.Repeat([]byte{7}, 3*testPage), make([]byte, testLimit-3*testPage)...)
	from = newImage(start[:8*testPage], false)
	t.Cleanup(from.close)
	return from, start
}

func needPageMap(t *testing.T) {
	if _, known := privatePages(make([]byte, os.Getpagesize())); !known {
		t.Skip("this test needs Linux's page map")
	}
}

func TestReusedMemoryKeepsNothingOfTheLastRun(t *testing.T) {
	from, start := testImage(t)
	var guests sync.WaitGroup
	for guest := range maxSpares + 2 {
		guests.Go(func() {
			for round := range 20 {
				memory, err := newMemory(from, testLimit, false)
				if err != nil {
					t.Error(err)
					return
				}
				// All of it would be too much written to keep, so most rounds take a part.
				size := len(from.bytes) + (guest+round)%6*testPage
				if round%10 == 9 {
					size = testLimit
				}
				seen := memory.Reallocate(uint64(size))
				if !bytes.Equal(seen, start[:size]) {
					t.Errorf("round %d starts with bytes of an earlier one", round)
				}
				for at := round * 131; at < size; at += 10_011 + round*97 {
					seen[at] = 0xff
				}
				memory.release()
			}
		})
	}
	guests.Wait()
}

func TestAFinishedRunsMappingServesTheNext(t *testing.T) {
	needPageMap(t)
	from, _ := testImage(t)
	mappings := map[*byte]bool{}
	for range 20 {
		memory, err := newMemory(from, testLimit, false)
		if err != nil {
			t.Fatal(err)
		}
		mappings[&memory.mapping[:1][0]] = true
		memory.Reallocate(testLimit)[5] = 1
		memory.release()
	}
	if len(mappings) != 1 {
		t.Errorf("the runs used %d mappings, want one", len(mappings))
	}
}

func TestPackingFreesPagesAndLosesNothing(t *testing.T) {
	needPageMap(t)
	from, start := testImage(t)
	pageSize := os.Getpagesize()
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		memory, err := newMemory(from, testLimit, false)
		if err != nil {
			t.Fatal(err)
		}
		seen, want := memory.Reallocate(12*testPage), bytes.Clone(start[:12*testPage])
		write := func(at, length int, value byte) {
			for _, target := range [][]byte{seen, want} {
				copy(target[at:], bytes.Repeat([]byte{value}, length))
			}
		}
		full := random.IntN(len(seen)/pageSize) * pageSize
		for range 3 {
			for range 10 {
				// A zero is a change inside the image's data, and none beyond it.
				write(random.IntN(len(seen)), 1+random.IntN(70), byte(random.IntN(3)))
			}
			write(full, pageSize, 9)
			memory.pack()
			if kept, _ := privatePages(seen); len(kept) != 1 || kept[0] != full {
				t.Fatalf("seed %d: the pages at %v were kept, want only the full one at %d", seed, kept, full)
			}
			if memory.unpack(); !bytes.Equal(seen, want) {
				t.Fatalf("seed %d: packing changed the memory", seed)
			}
		}
		memory.release()
	}
}

func TestMemoryWithManyWrittenPagesIsNotPacked(t *testing.T) {
	needPageMap(t)
	from, _ := testImage(t)
	for written, packs := range map[int]bool{maxWritten: true, maxWritten + os.Getpagesize(): false} {
		mapping, err := mapMemory(from, testLimit)
		if err != nil {
			t.Fatal(err)
		}
		memory := &linearMemory{bytes: mapping, mapping: mapping, from: from}
		for at := 0; at < written; at += os.Getpagesize() {
			mapping[at] = 1
		}
		if memory.pack(); (memory.packed != nil) != packs {
			t.Errorf("with %d bytes of pages written, %d lines were packed", written, len(memory.packed))
		}
		unmapMemory(mapping)
	}
}

// slowTape answers each request only once the guest's pages have been given back.
type slowTape struct{ tape }

func (h *slowTape) Serve(in *Instance, request []byte) ([]byte, error) {
	written := func() int {
		offsets, _ := privatePages(in.memory.bytes)
		return len(offsets)
	}
	for written() > 8 && in.ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return h.tape.Serve(in, request)
}

func TestAGuestCannotTellThatItWasPacked(t *testing.T) {
	needPageMap(t)
	const script = `{"ok":{"brief":{"input":["count runs","clock","random"]}}}`
	m := load(t, newEngine(t, Config{packAfter: time.Microsecond}), guesttest.Puppet(t))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	slow := &slowTape{tape{initHost: initHost{limit: 1e12}, reply: script}}
	exit := m.Run(ctx, Job{Host: slow, Bounds: testBounds, Seed: [32]byte{1}, Start: testStart})
	want := fmt.Sprintf("%q %+v", slow.requests, exit)
	// These answer at once, so the packer and the guest race.
	for range 50 {
		host, exit := play(m, 1e12, 1, script)
		if got := fmt.Sprintf("%q %+v", host.requests, exit); got != want || exit.Err != nil {
			t.Fatalf("unpacked, the run was\n%s\nand packed\n%s", got, want)
		}
	}
}

func TestASpareKeepsFewPagesWhateverItsRunsReached(t *testing.T) {
	needPageMap(t)
	from, _ := testImage(t)
	// Each run writes the end of its memory, which the next one does not reach.
	for size := testLimit; size > len(from.bytes); size -= maxWritten / 2 {
		memory, err := newMemory(from, testLimit, false)
		if err != nil {
			t.Fatal(err)
		}
		copy(memory.Reallocate(uint64(size))[size-maxWritten/2:], bytes.Repeat([]byte{1}, maxWritten/2))
		memory.release()
		if spare := from.takeSpare(testLimit); spare != nil {
			from.spares <- spare
			if kept, _ := privatePages(spare[:cap(spare)]); len(kept)*os.Getpagesize() > maxWritten {
				t.Fatalf("after a run of %d bytes, a spare holds %d pages", size, len(kept))
			}
		}
	}
}
