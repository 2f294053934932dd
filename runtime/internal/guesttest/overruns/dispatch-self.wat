;; expect: fuel_exhausted deadline_exceeded
;; The same shape, with a br_table that restarts its own loop.
(module
  (memory (export "memory") 1)
  (func (export "airlock_run") (local $pc i32)
    (loop $dispatch (block $out (br_table $dispatch $out (local.get $pc))))))
