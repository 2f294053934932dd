;; expect: fuel_exhausted deadline_exceeded
;; Few instructions, each of which writes 400,000 table entries.
(module
  (memory (export "memory") 1)
  (table 400000 funcref)
  (func (export "airlock_run") (loop $l (table.fill 0 (i32.const 0) (ref.null func) (i32.const 400000)) (br $l))))
