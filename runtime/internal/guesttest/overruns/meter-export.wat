;; expect: invalid_module
;; Exports a global under the name of the fuel counter.
(module
  (memory (export "memory") 1)
  (global (export "airlock:fuel") (mut i64) (i64.const 0))
  (func (export "airlock_run")))
