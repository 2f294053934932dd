;; Imports reply with a parameter of the wrong type.
(module
  (import "airlock_v1" "reply" (func (param i64)))
  (memory (export "memory") 1)
  (func (export "airlock_run")))
