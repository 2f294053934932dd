;; expect: trapped
;; Asks for a reply at an address that wraps around.
(module
  (import "airlock_v1" "call" (func $call (param i32 i32) (result i32)))
  (import "airlock_v1" "reply" (func $reply (param i32)))
  (memory (export "memory") 1)
  (func (export "airlock_run") (drop (call $call (i32.const 0) (i32.const 2))) (call $reply (i32.const -8))))
