;; expect: fuel_exhausted deadline_exceeded
;; Has the host write 32 MiB of random bytes, for ever.
(module
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (memory (export "memory") 512)
  (func (export "airlock_run") (loop $l (drop (call $random (i32.const 0) (i32.const 33554432))) (br $l))))
