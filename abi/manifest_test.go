package abi

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"strings"
	"testing"
)

func TestAppendToAddsOneCustomSection(t *testing.T) {
	const header = "\x00asm\x01\x00\x00\x00"
	for _, manifest := range []Manifest{
		{Name: "asks for whatever is granted"},
		{Name: "asks for nothing", Tools: []string{}, PassOn: []string{}, Limits: Limits{Children: None}},
		{Name: "long", Description: strings.Repeat("月", 9000), Entries: []Manifest{{Name: "entry", Tools: []string{"Read"}}}},
	} {
		spare := append(make([]byte, 0, 1<<16), header...)
		module, err := manifest.AppendTo(spare)
		section, isCustom := bytes.CutPrefix(module, []byte(header+"\x00"))
		if err != nil || !isCustom || &module[0] == &spare[0] {
			t.Fatalf("%s: got %.20q, %v, want a copy with a custom section", manifest.Name, module, err)
		}
		size, width := binary.Uvarint(section)
		body, named := bytes.CutPrefix(section[width:], []byte("\x10airlock.manifest"))
		var got Manifest
		if err := Decode(body, &got); err != nil || !named || int(size) != len(section)-width || !reflect.DeepEqual(got, manifest) {
			t.Errorf("%s: the section is %.200q, %v", manifest.Name, section, err)
		}
	}
	if _, err := (Manifest{InputSchema: []byte("{")}).AppendTo([]byte(header)); err == nil {
		t.Error("a broken schema was written")
	}
}

func TestSibling(t *testing.T) {
	entries := []Manifest{{Name: "reader", Tools: []string{"Read"}}, {Name: "judge"}}
	main := Agent{Module: "sha256:1", Config: []byte(`"secret"`), Manifest: Manifest{Name: "research", Limits: Limits{Depth: 1}, Entries: entries}}
	if got, found := main.Sibling("research"); !found || !reflect.DeepEqual(got, main) {
		t.Errorf("the agent itself is %+v", got)
	}
	reader, found := main.Sibling("reader")
	want := Agent{Module: "sha256:1", Entry: "reader", Manifest: Manifest{Name: "reader", Tools: []string{"Read"}, Entries: entries}}
	if !found || !reflect.DeepEqual(reader, want) || entries[0].Entries != nil {
		t.Errorf("got %+v, want %+v", reader, want)
	}
	if judge, found := reader.Sibling("judge"); !found || judge.Entry != "judge" {
		t.Errorf("an entry's sibling is %+v", judge)
	}
	for _, name := range []string{"", "Judge", "research"} {
		if got, found := reader.Sibling(name); found {
			t.Errorf("%q finds %+v", name, got)
		}
	}
}
