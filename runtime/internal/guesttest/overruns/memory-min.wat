;; expect: memory_exceeded
;; Starts with 2 GiB of memory.
(module
  (memory (export "memory") 32768)
  (func (export "airlock_run")))
