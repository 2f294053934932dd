;; _initialize changes a table, which no snapshot can hold. The run sends the letter that it finds there.
(module
  (import "airlock_v1" "call" (func $call (param i32 i32) (result i32)))
  (memory (export "memory") 1)
  (table 1 funcref)
  (func $before (result i32) (i32.const 0x6e))
  (func $after (result i32) (i32.const 0x79))
  (elem (i32.const 0) $before)
  (elem declare func $after)
  (func (export "_initialize") (table.set 0 (i32.const 0) (ref.func $after)))
  (func (export "airlock_run")
    (i32.store8 (i32.const 0) (call_indirect (result i32) (i32.const 0)))
    (table.set 0 (i32.const 0) (ref.func $before))
    (drop (call $call (i32.const 0) (i32.const 1)))))
