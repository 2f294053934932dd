"""A peer's side of its talk with the benchmark, which is in lines of JSON."""

import gc
import json
import sys
import time
from collections.abc import Callable
from typing import Any

Setup = dict[str, Any]


class Stopwatch:
    """Adds up the time spent inside its `with` blocks."""

    def __init__(self, cpu_time: bool) -> None:
        self.now = time.process_time if cpu_time else time.perf_counter
        self.seconds = 0.0

    def __enter__(self) -> None:
        self.seconds -= self.now()

    def __exit__(self, *_: object) -> None:
        self.seconds += self.now()


# A run does the work once, times what counts, and returns its output.
Run = Callable[[Stopwatch], str]


def serve(prepare: Callable[[Setup], Run]) -> None:
    """Prepares from the first line, then takes a turn for each further one."""
    run = prepare(json.loads(sys.stdin.readline()))
    # The collector need not walk the imported modules again in every turn.
    gc.freeze()
    print("{}", flush=True)
    for line in sys.stdin:
        turn = json.loads(line)
        stopwatch = Stopwatch(turn["cpu_time"])
        outputs = {run(stopwatch) for _ in range(turn["runs"])}
        gc.collect()
        reply = {"seconds": stopwatch.seconds, "outputs": list(outputs)}
        print(json.dumps(reply), flush=True)
