;; expect: memory_exceeded
;; Grows a table a little at a time.
(module
  (memory (export "memory") 1)
  (table 1 funcref)
  (func (export "airlock_run") (loop $l (drop (table.grow 0 (ref.null func) (i32.const 65536))) (br $l))))
