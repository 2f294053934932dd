;; expect: stack_overflow
;; Endless recursion through a table.
(module
  (memory (export "memory") 1)
  (table 1 funcref)
  (elem (i32.const 0) $f)
  (func $f (call_indirect (i32.const 0)))
  (func (export "airlock_run") (call $f)))
