;; expect: fuel_exhausted deadline_exceeded
;; An endless loop in the shape of Go's jumps, which the meter follows to their targets.
(module
  (memory (export "memory") 1)
  (func (export "airlock_run") (local $pc i32)
    (loop $dispatch
      (block $second (block $first (br_table $first $second (local.get $pc)))
        (local.set $pc (i32.const 1)) (br $dispatch))
      (local.set $pc (i32.const 0)) (br $dispatch))))
