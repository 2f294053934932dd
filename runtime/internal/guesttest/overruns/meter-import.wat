;; expect: invalid_module
;; Imports the meter's own function.
(module
  (import "airlock:meter" "refuel" (func))
  (memory (export "memory") 1)
  (func (export "airlock_run")))
