package bundle

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
)

func TestEveryCutAndEveryChangedByteIsFound(t *testing.T) {
	file := export(t, sample(t))
	header := bytes.IndexByte(file, '\n') + 1
	for at := range file {
		want := ErrCut
		if at < len(magic) {
			want = ErrNotBundle
		}
		if _, err := Read(t.Context(), bytes.NewReader(file[:at]), 0); !errors.Is(err, want) {
			t.Fatalf("cut at byte %d: got %v, want %v", at, err, want)
		}
		changed := slices.Clone(file)
		changed[at] ^= 0x10
		// A longer part cannot be told from a shorter file.
		if _, err := Read(t.Context(), bytes.NewReader(changed), 0); err == nil || at >= header && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrCut) {
			t.Fatalf("byte %d changed: got %v", at, err)
		}
	}
}

// forge packs any content under a checksum that holds.
func forge(parts ...[]byte) []byte {
	var file bytes.Buffer
	writer := must(newFileWriter(&file))
	for _, part := range parts {
		must(0, writer.part(func(w io.Writer) error { _, err := w.Write(part); return err }))
	}
	must(0, writer.end())
	return file.Bytes()
}

func fields(texts ...string) []byte {
	var part bytes.Buffer
	for _, text := range texts {
		must(0, writeFields(&part, []byte(text)))
	}
	return part.Bytes()
}

func recordWith(change func(*journal.Record)) string {
	r := journal.Record{Start: journal.Start{Run: "run", Path: "0"}}
	change(&r)
	r.Writer = journal.Writer{Run: r.Start.Run, Path: r.Start.Path}
	return string(must(abi.Encode(r)))
}

func withFrames(count int) []byte {
	return fields(recordWith(func(r *journal.Record) { r.Frames = count }))
}

func TestForgedFilesAreRefused(t *testing.T) {
	const limit = 1 << 20
	good, root := forge(withFrames(0), nil), recordWith(func(*journal.Record) {})
	must(Read(t.Context(), bytes.NewReader(good), limit))
	frame, open := fields(`{"outcome":{}}`, "", "", ""), fields(`{}`, "", "", "")
	at := func(run, path string) string {
		return recordWith(func(r *journal.Record) { r.Start.Run, r.Start.Path = run, path })
	}
	named := fields(recordWith(func(r *journal.Record) { r.Start.Module = digestOf(module) }))
	for name, test := range map[string]struct {
		file []byte
		want error
		says string
	}{
		"text":              {[]byte(strings.Repeat("no line end ", 1000)), ErrNotBundle, ""},
		"newer":             {[]byte("airlock-run 2\nanything"), ErrNewer, "format is 2"},
		"saved as text":     {bytes.ReplaceAll(good, []byte("\n"), []byte("\r\n")), ErrDamaged, "line ends"},
		"more follows":      {append(slices.Clone(good), 0), ErrDamaged, "more follows"},
		"no parts":          {forge(), ErrDamaged, "no run"},
		"no records":        {forge(nil), ErrDamaged, "no run"},
		"a part too many":   {forge(withFrames(0), nil, nil), ErrDamaged, "3 parts"},
		"not JSON":          {forge(fields("{"), nil), ErrDamaged, "record 0"},
		"no root":           {forge(fields(at("run", "0.1")), nil), ErrDamaged, "not the root"},
		"escape in an id":   {forge(fields(at("\x1b[2J", "0")), nil), ErrDamaged, "malformed"},
		"endless path":      {forge(fields(root, at("run", "0"+strings.Repeat(".1", 600))), nil, nil), ErrDamaged, "malformed"},
		"two runs":          {forge(fields(root, at("other", "0.1")), nil, nil), ErrDamaged, "another run"},
		"a record twice":    {forge(fields(root, root), nil, nil), ErrDamaged, "repeats"},
		"another module":    {forge(named, fields("other"), nil), ErrDamaged, "another digest"},
		"no module":         {forge(named, nil, nil), ErrDamaged, "missing"},
		"a huge count":      {forge(withFrames(1<<30), frame), ErrDamaged, "record says"},
		"half a frame":      {forge(withFrames(1), frame[:len(frame)-1]), ErrDamaged, "not whole"},
		"an open frame":     {forge(withFrames(2), slices.Concat(open, frame)), ErrDamaged, "no outcome"},
		"a copy of nothing": {forge(withFrames(1), fields(`{}`, "\x00\x01\x01", "", "")), ErrDamaged, "not there"},
		"many copies":       {forge(withFrames(2), fields(`{"outcome":{}}`, "\x7f\x00\x00"+strings.Repeat("x", 127), "", "", `{}`, strings.Repeat("\x00\x7f\x7f", 5000), "", "")), ErrTooLarge, "a request has"},
		"a huge part":       {[]byte("airlock-run 1\n\xff\xff\xff\xff"), ErrCut, ""},
		"a huge entry":      {forge(binary.AppendUvarint(nil, 1<<63)), ErrTooLarge, "one entry"},
		"a large file":      {append([]byte("airlock-run 1\n\xff\xff\xff\xff"), make([]byte, limit)...), ErrTooLarge, "memory"},
		"many parts":        {[]byte("airlock-run 1\n" + strings.Repeat("\x00\x00\x00\x01x", 5000)), ErrTooLarge, "memory"},
		"many frames":       {forge(withFrames(5000), bytes.Repeat(frame, 5000)), ErrTooLarge, "memory"},
		"many values":       {forge(fields(`{"ending":{"result":{"evidence":[`+strings.Repeat("{},", 20_000)+`{}]}}}`), nil), ErrTooLarge, "memory"},
		"many sources":      {forge(withFrames(1), fields(`{"outcome":{"sources":[`+strings.Repeat("{},", 20_000)+`{}]}}`, "", "", "")), ErrTooLarge, "sources"},
		"frames of zeroes":  {forge(withFrames(50), bytes.Repeat(fields(`{"outcome":{}}`, "", strings.Repeat("0", limit/5), ""), 50)), ErrTooLarge, "unpacked"},
	} {
		if _, err := Read(t.Context(), bytes.NewReader(test.file), limit); !errors.Is(err, test.want) || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: got %v, want %q with %q", name, err, test.want, test.says)
		}
	}
}

func TestReadingEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, bytes.NewReader(forge(withFrames(0), nil)), 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(withFrames(1), fields(`{"outcome":{"fuel":1}}`, "\x07\x00\x00request", "reply", "{}"))
	f.Fuzz(func(t *testing.T, records, frames []byte) {
		read, err := Read(t.Context(), bytes.NewReader(forge(records, frames)), 1<<20)
		if err != nil {
			return
		}
		for _, record := range must(read.Records(t.Context(), read.Run())) {
			for _, err := range read.Frames(t.Context(), record.Writer) {
				if err != nil {
					t.Fatalf("a file that was taken fails later: %v", err)
				}
			}
		}
	})
}
