package builtin_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/internal/tokens"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
)

// TestRealModel checks the bill and the evidence, and not the model's wisdom.
func TestRealModel(t *testing.T) {
	binary, weights := os.Getenv("AIRLOCK_LLAMA_SERVER"), os.Getenv("AIRLOCK_LLAMA_MODEL")
	if binary == "" || weights == "" {
		t.Skip("set AIRLOCK_LLAMA_SERVER and AIRLOCK_LLAMA_MODEL to llama.cpp's server and a GGUF file: .ci/real-model DIR prints both")
	}
	model := must(openai.New(openai.Options{Model: "local", BaseURL: startLlama(t, binary, weights) + "/v1"}))
	books := &watchedLedger{Ledger: ledger.NewMemory()}
	files := town()
	files["zh.md"] = "咖啡馆周一休息。灯塔由林秀英于一九二四年设计。\n"
	l := newLab(t, folder(t, files), runtime.Options{Model: model, Ledger: books})
	// One call at a time keeps the ledger's list and the model's in the same order.
	got := l.askWithin(abi.Limits{Parallel: 1}, bridgeQuestion)
	t.Log(got)
	if len(l.model.calls) < len(files) || len(books.reserved) != len(l.model.calls) {
		t.Fatalf("%d files took %d calls and %d reservations", len(files), len(l.model.calls), len(books.reserved))
	}

	var prompts, completions, uncounted int64
	for i, c := range l.model.calls {
		usage := c.completion.Usage
		if usage == nil {
			// A small model may ramble until its reply is cut, or send what its own server rejects.
			t.Logf("call %d has no usage: it ended as %q, with the error %v", i, c.completion.FinishReason, c.err)
			if c.err == nil && c.completion.FinishReason != abi.FinishLength {
				t.Errorf("call %d is whole, and has no usage", i)
			}
			uncounted++
			continue
		}
		ours := must(tokens.NewCounter(model.Name(), false).Conversation().Prompt(c.Chat, nil, nil))
		t.Logf("prompt: ours %d, reserved %d, the server's %d; completion: %d of %d, %q",
			ours.Plain, books.reserved[i], usage.Prompt, usage.Completion, c.MaxTokens, c.completion.Message.Content)
		if usage.Prompt > books.reserved[i] || usage.Completion > c.MaxTokens {
			t.Errorf("call %d took more than was reserved", i)
		}
		prompts, completions = prompts+usage.Prompt, completions+usage.Completion
	}
	if bill := got.Usage; bill.TotalTokens-bill.EstimatedTokens != prompts+completions || prompts == 0 ||
		uncounted == 0 && (bill.PromptTokens != prompts || bill.UnreservedTokens+bill.EstimatedTokens != 0) {
		t.Errorf("the bill is %+v, and the server reported %d and %d", bill, prompts, completions)
	}
	if got.Files.Total != len(files) || got.Files.Pending != 0 {
		t.Errorf("the report leaves files out: %+v", got.Files)
	}
	for _, cited := range got.Evidence {
		if !cited.Verified || cited.Line != lineOf(files[cited.Source], cited.Quote) {
			t.Errorf("the evidence does not hold: %+v", cited)
		}
	}
}

type watchedLedger struct {
	ledger.Ledger
	mu       sync.Mutex
	reserved []int64
}

func (w *watchedLedger) Reserve(ctx context.Context, account string, call ledger.Call) (int64, error) {
	w.mu.Lock()
	w.reserved = append(w.reserved, call.Prompt)
	w.mu.Unlock()
	return w.Ledger.Reserve(ctx, account, call)
}

// startLlama returns the server's URL once it has loaded its model.
func startLlama(t *testing.T, binary, weights string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	port := listener.Addr().(*net.TCPAddr).Port
	_ = listener.Close()

	var output bytes.Buffer
	server := exec.CommandContext(t.Context(), binary, "-m", weights, "--host", "127.0.0.1", "--port", strconv.Itoa(port), "-c", "8192", "-np", "1", "-t", "2", "--jinja")
	server.Stdout, server.Stderr = &output, &output
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = server.Wait()
	}()
	t.Cleanup(func() { <-ended })

	url := fmt.Sprintf("http://127.0.0.1:%d", port)
	for {
		select {
		case <-ended:
			t.Fatalf("the server ended:\n%s", &output)
		case <-time.After(200 * time.Millisecond):
		}
		if response, err := http.Get(url + "/health"); err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return url
			}
		}
	}
}
