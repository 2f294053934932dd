;; expect: fuel_exhausted deadline_exceeded
;; Sends malformed requests for ever.
(module
  (import "airlock_v1" "call" (func $call (param i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "airlock_run") (loop $l (drop (call $call (i32.const 0) (i32.const 65536))) (br $l))))
