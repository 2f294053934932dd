;; expect: trapped
;; Traps in the start section, after which wazero frees no memory.
(module
  (memory (export "memory") 1)
  (func $s unreachable)
  (start $s)
  (func (export "airlock_run")))
