;; expect: invalid_module
;; Makes a request before the snapshot.
(module
  (import "airlock_v1" "call" (func $call (param i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "_initialize") (drop (call $call (i32.const 0) (i32.const 2))))
  (func (export "airlock_run")))
