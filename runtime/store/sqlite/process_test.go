package sqlite

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

const writerSize = 2000

// beforeWriting lets a platform's tests set a writer's process up.
var beforeWriting = func(*testing.T) {}

// TestWriterProcess is what the other tests start. It prints a line for each exchange that it has written.
func TestWriterProcess(t *testing.T) {
	path := os.Getenv("WRITER_STORE")
	if path == "" {
		t.Skip("other tests run this one")
	}
	beforeWriting(t)
	frames, err := strconv.Atoi(os.Getenv("WRITER_FRAMES"))
	noError(t, err)
	s := openAt(t, path, store.Options{})
	w := sample.Begin(t, s, sample.RootOf(os.Getenv("WRITER_RUN")))
	for seq := range frames {
		noError(t, sample.Exchange(t, s, w, seq, writerSize))
		fmt.Println("written")
	}
	noError(t, s.End(t.Context(), w, journal.Ending{}))
}

func writerProcess(t *testing.T, path, run string, frames int) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestWriterProcess$")
	command.Env = append(os.Environ(), "WRITER_STORE="+path, "WRITER_RUN="+run, "WRITER_FRAMES="+strconv.Itoa(frames), "GORACE=atexit_sleep_ms=0")
	return command
}

func TestProcessesCreateAndWriteOneStoreAtOnce(t *testing.T) {
	const processes, frames = 6, 30
	path := freshPath(t)
	var running sync.WaitGroup
	for i := range processes {
		running.Go(func() {
			if output, err := writerProcess(t, path, strconv.Itoa(i), frames).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	running.Wait()
	s := openAt(t, path, store.Options{})
	for i := range processes {
		sample.WantExchanges(t, s, strconv.Itoa(i), writerSize, frames)
	}
	wantSound(t, s)
}

func TestAKilledProcessLosesNothingThatItWrote(t *testing.T) {
	path, random := freshPath(t), rand.New(rand.NewPCG(5, 0))
	for round := range 12 {
		run := strconv.Itoa(round)
		process := writerProcess(t, path, run, 1<<30)
		output, err := process.StdoutPipe()
		noError(t, err, process.Start())
		written, lines := 0, bufio.NewScanner(output)
		for wanted := 1 + random.IntN(40); written < wanted && lines.Scan(); {
			written++
		}
		time.Sleep(time.Duration(random.IntN(1000)) * time.Microsecond)
		noError(t, process.Process.Kill())
		for lines.Scan() {
			written++
		}
		_ = process.Wait()

		s := openAt(t, path, store.Options{})
		if got, err := sample.ReadExchanges(t, s, run, writerSize); err != nil || got < written || got > written+1 {
			t.Errorf("%d exchanges were written, and %d are left: %v", written, got, err)
		}
		sample.WantStatus(t, s, run, store.Interrupted)
		wantSound(t, s)
		if locks, _ := os.ReadDir(s.lockPath("")); len(locks) != 2 {
			t.Errorf("got the locks %v, want the setup's and this store's", locks)
		}
		noError(t, s.Close())
	}
}

func TestAKillDuringCreationLeavesAStoreThatOpens(t *testing.T) {
	for round := range 10 {
		path := freshPath(t)
		process := writerProcess(t, path, "run", 1<<30)
		noError(t, process.Start())
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
			if _, err := os.Stat(path); err == nil {
				break
			}
		}
		time.Sleep(time.Duration(round*round) * 100 * time.Microsecond)
		noError(t, process.Process.Kill())
		_ = process.Wait()
		s := openAt(t, path, store.Options{})
		sample.Record(t, s, sample.RootOf("next"), 1, 100, journal.Ending{})
		wantSound(t, s)
	}
}

func TestARunIsNotTakenFromALiveProcess(t *testing.T) {
	path := freshPath(t)
	s, process := openAt(t, path, store.Options{}), writerProcess(t, path, "run", 1<<30)
	output, err := process.StdoutPipe()
	noError(t, err, process.Start())
	bufio.NewScanner(output).Scan()

	sample.WantStatus(t, s, "run", store.Running)
	_, err = s.Begin(t.Context(), sample.RootOf("run"), nil)
	if sample.WantWords(t, err, "another process"); !errors.Is(err, journal.ErrRunning) {
		t.Errorf("got %v, want journal.ErrRunning", err)
	}
	if pruned, err := s.Prune(t.Context(), store.Filter{}); err != nil || len(pruned) > 0 {
		t.Errorf("pruned %v: %v", pruned, err)
	}

	noError(t, process.Process.Kill())
	_ = process.Wait()
	sample.WantStatus(t, s, "run", store.Interrupted)
	sample.Begin(t, s, sample.RootOf("run"))
	sample.WantStatus(t, s, "run", store.Running)
}
