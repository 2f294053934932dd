;; expect: memory_exceeded
;; Sends all of its 32 MiB as one request.
(module
  (import "airlock_v1" "call" (func $call (param i32 i32) (result i32)))
  (memory (export "memory") 512)
  (func (export "airlock_run") (drop (call $call (i32.const 0) (i32.const 33554432)))))
