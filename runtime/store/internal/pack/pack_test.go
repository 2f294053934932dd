package pack

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

type shelf map[int64][]byte

func (s shelf) load(id int64) ([]byte, error) { return s[id], nil }

func noise(random *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return data
}

func TestEditedTextsComeBackExactlyAndShareTheRest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	index, stored, want := &Index{}, shelf{}, map[int64][][]byte{}
	text := noise(random, 100_000)
	for i := range int64(100) {
		at := random.IntN(len(text) - 500)
		text = slices.Concat(text[:at], noise(random, random.IntN(500)), text[at+random.IntN(500):])
		id := (i%7)<<32 | i
		want[id] = [][]byte{nil, text, {}, text[:random.IntN(2*maxTop)]}
		p := index.Pack(id, want[id]...)
		if i > 0 && len(p.Data) > 6000 {
			t.Errorf("edit %d took %d bytes", i, len(p.Data))
		}
		stored[id] = p.Data
		if i%2 == 0 {
			index.Add(p)
		} else if err := index.Restore(id, p.Data); err != nil {
			t.Fatal(err)
		}
	}
	var reader Reader
	for id, texts := range want {
		if got, err := reader.Texts(stored.load, id); err != nil || !reflect.DeepEqual(got, texts) {
			t.Errorf("pack %x has changed: %v", id, err)
		}
	}
}

func TestTextWithoutCutsStaysSmall(t *testing.T) {
	for _, unit := range []string{"\x00", "a", "ab", "\xff\xfe\xfd"} {
		text := bytes.Repeat([]byte(unit), 1<<20)
		p := new(Index).Pack(1, text)
		got, err := new(Reader).Texts(shelf{1: p.Data}.load, 1)
		if err != nil || !bytes.Equal(got[0], text) || len(p.Data) > 500 {
			t.Errorf("%q took %d bytes: %v", unit, len(p.Data), err)
		}
	}
}

// Only a fault of the writer's could put a right checksum on a wrong pack.
func TestAWrongPackIsNeverReadAsText(t *testing.T) {
	text := noise(rand.New(rand.NewPCG(2, 0)), 1000)
	body, _ := Expand(1, new(Index).Pack(1, text).Data)
	for at := range body {
		changed := bytes.Clone(body)
		changed[at] ^= 0x81
		for _, wrong := range [][]byte{changed, body[:at]} {
			if got, err := new(Reader).Texts(shelf{1: Compress(1, wrong)}.load, 1); !errors.Is(err, ErrCorrupt) && len(got) > 0 {
				t.Errorf("a fault at byte %d gave %d texts and %v", at, len(got), err)
			}
		}
	}
}
