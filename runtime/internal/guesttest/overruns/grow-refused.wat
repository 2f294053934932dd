;; expect: fuel_exhausted deadline_exceeded
;; Asks for ever for memory that its own maximum refuses.
(module
  (memory (export "memory") 1 1)
  (func (export "airlock_run") (loop $l (drop (memory.grow (i32.const 16))) (br $l))))
