"""Runs a guest on Wasmtime: compiled and linked once, with pooled memory."""

import json
from typing import cast

from turns import Run, Setup, Stopwatch, serve
from wasmtime import (
    Caller,
    Config,
    Engine,
    Func,
    FuncType,
    Linker,
    Memory,
    Module,
    Store,
    ValType,
    WasiConfig,
)
from wasmtime import _bindings as c

# With wasmtimeguest's exports and no work, a run costs only its calls from Python.
EMPTY_GUEST = """(module
  (memory (export "memory") 1)
  (func (export "_initialize"))
  (func (export "buffer") (result i32) (i32.const 0))
  (func (export "run") (param i32) (result i32) (local.get 0)))"""


def use_pool(config: Config) -> None:
    """Config has no property for the pooling allocator, but the C API has it."""
    pool = c.wasmtime_pooling_allocation_config_new()
    c.wasmtime_pooling_allocation_config_total_memories_set(pool, 2)
    # Keeping all of a small guest resident spares its page faults, and about half its time.
    resident = 16 << 20
    c.wasmtime_pooling_allocation_config_linear_memory_keep_resident_set(pool, resident)
    c.wasmtime_pooling_allocation_config_table_keep_resident_set(pool, resident)
    c.wasmtime_pooling_allocation_strategy_set(config.ptr(), pool)


class Host:
    def __init__(self, fuel: bool) -> None:
        config = Config()
        config.consume_fuel = fuel
        config.cache = True
        use_pool(config)
        self.fuel = fuel
        self.engine = Engine(config)
        self.linker = Linker(self.engine)
        self.linker.define_wasi()

    def new_store(self) -> Store:
        store = Store(self.engine)
        store.set_wasi(WasiConfig())
        if self.fuel:
            store.set_fuel(2 * 10**12)
        return store


def whole_run(host: Host, module: Module, text: bytes) -> Run:
    """Times everything from a new store to its close. The guest never calls Python."""
    linked = host.linker.instantiate_pre(module)
    with host.new_store() as store:
        exports = linked.instantiate(store).exports(store)
        cast(Func, exports["_initialize"])(store)
        buffer = cast(Func, exports["buffer"])(store)

    def run(stopwatch: Stopwatch) -> str:
        with stopwatch, host.new_store() as store:
            exports = linked.instantiate(store).exports(store)
            cast(Func, exports["_initialize"])(store)
            memory = cast(Memory, exports["memory"])
            memory.write(store, text, buffer)
            length = cast(Func, exports["run"])(store, len(text))
            return memory.read(store, buffer, buffer + length).decode()

    return run


def agent_code(host: Host, module: Module, brief: bytes) -> Run:
    """Times airlock_run alone. Every request gets the brief for a reply."""
    last_request = bytearray()

    def call(caller: Caller, pointer: int, length: int) -> int:
        memory = cast(Memory, caller["memory"])
        last_request[:] = memory.read(caller, pointer, pointer + length)
        return len(brief)

    def reply(caller: Caller, pointer: int) -> None:
        cast(Memory, caller["memory"]).write(caller, brief, pointer)

    i32 = ValType.i32()
    host.linker.define_func(
        "airlock_v1", "call", FuncType([i32, i32], [i32]), call, access_caller=True
    )
    host.linker.define_func(
        "airlock_v1", "reply", FuncType([i32], []), reply, access_caller=True
    )
    linked = host.linker.instantiate_pre(module)

    def run(stopwatch: Stopwatch) -> str:
        last_request.clear()
        with host.new_store() as store:
            exports = linked.instantiate(store).exports(store)
            if "_initialize" in exports:
                cast(Func, exports["_initialize"])(store)
            with stopwatch:
                cast(Func, exports["airlock_run"])(store)
        output = json.loads(last_request)["result"]["output"]
        return json.dumps(output, separators=(",", ":"))

    return run


def prepare(setup: Setup) -> Run:
    host = Host(setup["fuel"])
    if setup["module"]:
        module = Module.from_file(host.engine, setup["module"])
    else:
        module = Module(host.engine, EMPTY_GUEST)
    if setup["brief"]:
        return agent_code(host, module, setup["brief"].encode())
    return whole_run(host, module, setup["input"].encode())


if __name__ == "__main__":
    serve(prepare)
