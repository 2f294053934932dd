;; While it initialises, it looks its input up in the config. Its memory is not exported.
(module
  (import "extism:host/env" "input_offset" (func $input (result i64)))
  (import "extism:host/env" "config_get" (func $config (param i64) (result i64)))
  (import "extism:host/env" "length" (func $length (param i64) (result i64)))
  (import "extism:host/env" "output_set" (func $output (param i64 i64)))
  (memory 1)
  (func (export "__wasm_call_ctors")
    (i32.store (i32.const 8) (i32.add (i32.load (i32.const 8)) (i32.const 1)))
    (i64.store (i32.const 0) (call $config (call $input))))
  ;; It fails unless it was initialised exactly once.
  (func (export "greet") (result i32)
    (call $output (i64.load (i32.const 0)) (call $length (i64.load (i32.const 0))))
    (i32.sub (i32.load (i32.const 8)) (i32.const 1))))
