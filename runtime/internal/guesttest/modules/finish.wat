;; The smallest good agent.
(module
  (import "airlock_v1" "call" (func $call (param i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "{\"op\":\"finish\",\"result\":{\"conclusion\":\"ok\"}}")
  (func (export "airlock_run") (drop (call $call (i32.const 0) (i32.const 44)))))
