package abi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// oddRequests are where a decoder of our own could part from encoding/json.
var oddRequests = []string{
	` { "op" : "log" ,` + "\r\n\t" + `"text" : "a\"\\\/\b\f\n\r\t\u00e9\uD83D\ude00\ufffd\u0000 月` + "\x7f" + `" , "status":"","detail":"user"} `,
	`{"op":"log","text":"\ud83d"}`, `{"op":"log","text":"\ude00\ud83d\u0041"}`, `{"op":"log","text":"\u+123"}`, `{"op":"log","text":"\'"}`,
	"{\"op\":\"log\",\"text\":\"a long line\nand more\"}", `{"op":"log","text":"a\`, `{"op":"log","text":"a","text":null}`,
	`{"OP":"brief"}`, `{"\u006fp":"brief"}`, `{"op":"wait","op":"brief"}`, `{"op":"brief",}`, `{"op":"brief"}}`, `{}`, "\uFEFF{}",
	`{"op":"chat",` + hello + `,"messages":[{"content":"merged"}],"tools":[]}`,
	`{"op":"chat","messages":[{"role":"user","content":"a","content":null,"tool_calls":[]}],"tools":null}`,
	`{"op":"chat","messages":[{"role":"user","content":nullx},]}`,
	`{"op":"chat",` + hello + `,"max_tokens":01}`, `{"op":"chat",` + hello + `,"max_tokens":1e2}`, `{"op":"chat",` + hello + `,"max_tokens":9223372036854775808}`,
	`{"op":"chat",` + hello + `,"temperature":1,"temperature":null,"response_format":{"type":"text"},"response_format":{}}`,
	`{"op":"finish","result": "}" }`, `{"op":"finish","result":[1]]}`, `{"op":"finish","result":}`, `{"op":"finish","result":{"a":"\`,
	`{"op":"finish","result":` + strings.Repeat("[", maxPlainDepth+1) + strings.Repeat("]", maxPlainDepth+1) + `}`,
	`{"op":"read","name":"a","handle":1,"offset":2,"max_bytes":3}`, `{"op":"save","name":"a","text":"b","append":true}`,
	`{"op":"answer","handle":1,"answers":["a"]}`, `{"op":"pin","resources":[{"name":"a","version":"1","artifact":true}]}`,
	`{"op":"spawn","tasks":[{"fork":true,"limits":{"memory":"1.5MiB","timeout":"2s","cost":0.5},
	  "brief":{"goal":"g","facts":["f"],"input":[1],"output_schema":{},"handoff":{"goal":"h","decisions":[{"what":"a","why":"b"}]}}}]}`,
}

// causes are the ways in which an error says what is wrong.
var causes = regexp.MustCompile(`^(the request is not valid UTF-8|the request's lists hold more|invalid JSON|unknown field "|limits: .|op "(?s:.*)": .|.* must be .*, but is .)`)

func FuzzParseRequest(f *testing.F) {
	for _, text := range slices.Concat(oddRequests, slices.Collect(maps.Keys(goodRequests)), slices.Collect(maps.Keys(badRequests))) {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		wantAgreement(t, data)
		wantBoundedAllocation(t, data)
		given := bytes.Clone(data)
		request, err := ParseRequest(given)
		if err != nil {
			if request != nil || len(err.Error()) > 1000 || !causes.MatchString(err.Error()) || !utf8.ValidString(err.Error()) {
				t.Fatalf("got %+v beside the error %q", request, err)
			}
			return
		}
		// The bytes are the guest's memory, which it goes on to change.
		clear(given)
		var want Request
		if err := json.Unmarshal(data, &want); err != nil || !reflect.DeepEqual(*request, want) {
			t.Fatalf("got %+v, where encoding/json gives %+v, %v", *request, want, err)
		}
		counted, decoded := countListItems(data), len(request.Messages)+len(request.Tools)+len(request.Tasks)+len(request.Questions)
		if counted < decoded || counted > len(data) {
			t.Fatalf("%d items were counted and %d decoded, in %d bytes", counted, decoded, len(data))
		}
		wantRoundTrip(t, request)
	})
}

// wantAgreement covers the requests that go on to fail validation too.
func wantAgreement(t *testing.T, data []byte) {
	var got, want Request
	if !utf8.Valid(data) || !readPlain(data, &got) {
		return
	}
	if err := decodeBounded(data, &want); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%q: read %+v, where encoding/json gives %+v, %v", data, got, want, err)
	}
}

// wantBoundedAllocation tries again, since the count takes in other goroutines, and comes in batches.
func wantBoundedAllocation(t *testing.T, data []byte) {
	const fixed, perByte, perItem = 64 << 10, 64, 4 << 10
	var taken uint64
	for range 10 {
		before := allocated()
		_, _ = ParseRequest(data)
		if taken = allocated() - before; taken <= uint64(fixed+perByte*len(data)+perItem*countListItems(data)) {
			return
		}
	}
	t.Fatalf("%d bytes were allocated for a request of %d", taken, len(data))
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func wantRoundTrip(t *testing.T, request *Request) {
	first, err := json.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	again, err := ParseRequest(first)
	if err != nil {
		t.Fatalf("the request was accepted, but not as %s: %v", first, err)
	}
	if second, _ := json.Marshal(again); !bytes.Equal(first, second) {
		t.Fatalf("%s changed to %s", first, second)
	}
}

func TestEveryByteAtEveryPlaceInAWordIsReadAsEncodingJSONReadsIt(t *testing.T) {
	for r := range rune(0x100) {
		for before := range 17 {
			for _, format := range []string{"%s%c", `%s\%c`, `%s\u00%c0`, "%s月%c#]!"} {
				wantAgreement(t, []byte(`{"text":"`+fmt.Sprintf(format, strings.Repeat("a", before), r)+`","op":"log"}`))
			}
		}
	}
}

func TestWhatAnEncoderWritesOfACommonRequestIsReadInOnePass(t *testing.T) {
	for _, request := range goodRequests {
		if request.Tasks != nil || request.Questions != nil {
			continue
		}
		request.Text = "<a>\n\t\"月\" \u2028\x00 😀"
		encoded, err := json.MarshalIndent(request, "", " ")
		if err != nil || !readPlain(encoded, new(Request)) {
			t.Errorf("%s was left to encoding/json (%v)", encoded, err)
		}
	}
}

func TestBothDecodersHaveTheSameBounds(t *testing.T) {
	for _, over := range []int{0, 1} {
		// The empty list counts as an item, and a result is one level down.
		messages := strings.Repeat(`{"role":"user"},`, maxListItems-2+over)
		for _, text := range []string{
			`{"op":"chat","tools":[],"messages":[` + messages + `{"role":"user"}]}`,
			`{"op":"finish","result":` + strings.Repeat("[", 9999+over) + strings.Repeat("]", 9999+over) + `}`,
		} {
			if _, err := ParseRequest([]byte(text)); (err != nil) != (over > 0) {
				t.Errorf("%.30s, %d over the bound: %v", text, over, err)
			}
		}
	}
}
