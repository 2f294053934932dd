package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/abi"
)

// A watchdog sums what a job's processes use, which no rlimit does. It reads
// the sandbox's own /proc, so it sees all of them and no others.
type watchdog struct {
	limits Limits
	// dirs holds /proc, then each of tempDirs.
	dirs []*os.File
}

func newWatchdog(init int, limits Limits) (*watchdog, error) {
	w := &watchdog{limits: limits}
	for _, path := range append([]string{"/proc"}, tempDirs...) {
		dir, err := os.Open(fmt.Sprintf("/proc/%d/root%s", init, path))
		if err != nil {
			w.close()
			return nil, err
		}
		w.dirs = append(w.dirs, dir)
	}
	return w, nil
}

func (w *watchdog) close() {
	for _, dir := range w.dirs {
		_ = dir.Close()
	}
}

func unwatchable(err error) error {
	return fmt.Errorf("the sandbox cannot be watched: %w", cause(err))
}

// processes returns the folder of each process.
func (w *watchdog) processes() (dirs []string, err error) {
	proc := fmt.Sprintf("/proc/self/fd/%d", w.dirs[0].Fd())
	entries, err := os.ReadDir(proc)
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err == nil {
			dirs = append(dirs, filepath.Join(proc, entry.Name()))
		}
	}
	return dirs, err
}

// check returns an [Overrun] if there are too many processes, or they hold too much memory.
func (w *watchdog) check() (err error) {
	// Forks that end while they are measured count their shared pages twice, so
	// one reading is not enough to stop a command.
	const readings = 4
	for range readings {
		if err = w.measure(); err == nil {
			break
		}
	}
	return err
}

func (w *watchdog) measure() error {
	processes, err := w.processes()
	if err != nil {
		return unwatchable(err)
	}
	var files int64
	for _, dir := range w.dirs[1:] {
		var stat unix.Statfs_t
		if err := unix.Fstatfs(int(dir.Fd()), &stat); err != nil {
			return unwatchable(err)
		}
		const inodeBytes = 1024
		files += int64(stat.Blocks-stat.Bfree)*int64(stat.Bsize) + int64(stat.Files-stat.Ffree)*inodeBytes //nolint:unconvert // Bsize differs by processor.
	}
	threads, memory := int64(0), make([]int64, len(processes))
	total := files
	for i, dir := range processes {
		status, err := readStatus(dir)
		if err != nil {
			return unwatchable(err)
		}
		if threads += status["Threads"]; threads > int64(w.limits.Processes) {
			return &Overrun{"processes", fmt.Sprintf("had more than %d processes and threads", w.limits.Processes)}
		}
		memory[i] = status["RssAnon"] + status["RssShmem"] + status["VmSwap"]
		total += memory[i] + status["VmPTE"]
	}
	// That sum counts a page again for each fork that shares it. The exact
	// shares are slow to read, so they are read only when it matters.
	for i := 0; i < len(processes) && abi.Size(total) > w.limits.Memory; i++ {
		shares, err := readFields(filepath.Join(processes[i], "smaps_rollup"))
		if anonymous, exact := shares["Pss_Anon"]; err == nil && exact {
			total += anonymous + shares["Pss_Shmem"] + shares["SwapPss"] - memory[i]
		}
	}
	if abi.Size(total) > w.limits.Memory {
		return &Overrun{"memory", fmt.Sprintf("used more than %s of memory", w.limits.Memory)}
	}
	return nil
}

// readStatus returns nothing for a process that has just ended.
func readStatus(process string) (map[string]int64, error) {
	status, err := readFields(filepath.Join(process, "status"))
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return nil, nil
	}
	if _, hasMemory := status["RssAnon"]; hasMemory || status["Threads"] <= 1 {
		return status, err
	}
	// When the first thread has ended, only the others report the memory.
	threads, _ := os.ReadDir(filepath.Join(process, "task"))
	for _, thread := range threads {
		if other, _ := readFields(filepath.Join(process, "task", thread.Name(), "status")); other["RssAnon"] > 0 {
			return other, nil
		}
	}
	return status, nil
}

// readFields reads lines such as "RssAnon: 12 kB", with sizes in bytes.
func readFields(path string) (map[string]int64, error) {
	content, err := os.ReadFile(path)
	fields := map[string]int64{}
	for line := range strings.Lines(string(content)) {
		name, value, _ := strings.Cut(line, ":")
		value, isSize := strings.CutSuffix(strings.TrimSpace(value), " kB")
		if number, err := strconv.ParseInt(value, 10, 64); err == nil {
			if fields[name] = number; isSize {
				fields[name] <<= 10
			}
		}
	}
	return fields, err
}

// namelessBytes sums the open files that are in no folder: deleted ones, and memfds.
func (w *watchdog) namelessBytes() (total int64) {
	processes, _ := w.processes() // check reports the error
	seen := map[[2]uint64]bool{}
	for _, process := range processes {
		descriptors, _ := os.ReadDir(filepath.Join(process, "fd"))
		for _, descriptor := range descriptors {
			var stat unix.Stat_t
			if unix.Stat(filepath.Join(process, "fd", descriptor.Name()), &stat) != nil || stat.Nlink > 0 {
				continue
			}
			if id := [2]uint64{uint64(stat.Dev), stat.Ino}; !seen[id] { //nolint:unconvert // Dev differs by processor.
				seen[id] = true
				total += stat.Blocks * 512
			}
		}
	}
	return total
}
