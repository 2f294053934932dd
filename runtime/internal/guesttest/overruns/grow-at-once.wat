;; expect: memory_exceeded
;; Asks for more memory than WebAssembly has, which wazero refuses before an allocator hears of it.
(module
  (memory (export "memory") 1)
  (func (export "airlock_run") (drop (memory.grow (i32.const -1))) unreachable))
