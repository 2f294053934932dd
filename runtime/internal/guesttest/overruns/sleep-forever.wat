;; expect: no_result
;; Sleeps for 292 years, which only moves its own clock.
(module
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 24) "\ff\ff\ff\ff\ff\ff\ff\7f")
  (func (export "airlock_run") (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))))
