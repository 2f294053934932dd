package builtin_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
)

// library has its answer in its last file, and a rival finding in every tenth.
func library(tb testing.TB, files, sentences int) string {
	dir := tb.TempDir()
	for i := range files {
		text := filler(sentences, "\n")
		if i == files-1 {
			text += bridgeFact
		} else if i%10 == 0 {
			text += fmt.Sprintf("On day %d we crossed the Holm bridge.", i)
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%05d.md", i)), []byte(text), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

func TestFuelGrowsLinearly(t *testing.T) {
	fuel := func(files int) float64 {
		got := newLab(t, library(t, files, 1), runtime.Options{}).ask(bridgeQuestion)
		got.want(abi.Done, files, 0, 0)
		return float64(got.Usage.Fuel) / float64(files)
	}
	if few, many := fuel(20), fuel(200); many > 1.05*few {
		t.Errorf("a file takes %.0f fuel among 20, and %.0f among 200", few, many)
	}
}

// BenchmarkScale compares 3,000 files with 300, each in a process of its own, under the default limits.
func BenchmarkScale(b *testing.B) {
	if dir := os.Getenv("AIRLOCK_SCALE_DIR"); dir != "" {
		researchAlone(b, dir)
		return
	}
	if _, err := peakMemory(); err != nil {
		b.Skip("this system does not tell a process its peak memory:", err)
	}
	module := filepath.Join(b.TempDir(), "agents.wasm")
	if err := os.WriteFile(module, must(buildModule()), 0o600); err != nil {
		b.Fatal(err)
	}
	measure := func(files int) (seconds, busy, bytes float64) {
		command := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkScale$", "-test.benchtime=1x")
		command.Env = append(os.Environ(), "AIRLOCK_SCALE_DIR="+library(b, files, 60), "AIRLOCK_SCALE_MODULE="+module, "AIRLOCK_SCALE_CACHE="+cacheDir)
		output, err := command.CombinedOutput()
		_, figures, _ := strings.Cut(string(output), "measured: ")
		var read, tokens int
		if _, _ = fmt.Sscan(figures, &read, &tokens, &seconds, &bytes); err != nil || read != files {
			b.Fatalf("%d files gave %v: %s", files, err, output)
		}
		busy = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
		b.Logf("%d files: %d tokens, %.2f s, %.0f MiB; %.2f s of CPU with the start", files, tokens, seconds, bytes/(1<<20), busy)
		return seconds, busy, bytes
	}
	// The first fills the cache. Neither compiling nor starting may hide growth.
	measure(1)
	_, start, _ := measure(1)
	for b.Loop() {
		fewSeconds, fewBusy, fewBytes := measure(300)
		manySeconds, manyBusy, manyBytes := measure(3000)
		b.ReportMetric(manySeconds/fewSeconds, "time-ratio")
		b.ReportMetric((manyBusy-start)/(fewBusy-start), "cpu-ratio")
		b.ReportMetric(manyBytes/fewBytes, "memory-ratio")
	}
}

func researchAlone(b *testing.B, dir string) {
	files := must(workspace.Open(dir, workspace.Options{}))
	defer func() { _ = files.Close() }()
	r := must(runtime.New(runtime.Options{Model: offline.New(), Tools: files.Tools(), CacheDir: os.Getenv("AIRLOCK_SCALE_CACHE")}))
	defer r.Close()
	agent := must(r.Load(b.Context(), must(os.ReadFile(os.Getenv("AIRLOCK_SCALE_MODULE")))))
	// The first run loads the tokenizer.
	must(r.Run(b.Context(), agent, abi.Brief{Goal: bridgeQuestion, Input: []byte(`{"include":["00000.md"]}`)}, runtime.RunOptions{Allow: researchGrants}))
	began := time.Now()
	got := must(r.Run(b.Context(), agent, abi.Brief{Goal: bridgeQuestion}, runtime.RunOptions{Allow: researchGrants}))
	if got.Truncated || !strings.Contains(got.Conclusion, bridgeFact) {
		b.Fatalf("got %v: %.2000s", got.Failure, got.Conclusion)
	}
	fmt.Println("measured:", got.Usage.Children, got.Usage.TotalTokens, time.Since(began).Seconds(), must(peakMemory()))
}

// peakMemory counts the guests too, whose memory is outside Go's heap.
func peakMemory() (int, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	kibibytes, err := strconv.Atoi(number)
	return kibibytes << 10, err
}
