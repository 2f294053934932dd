;; expect: memory_exceeded
;; Grows memory without end before the snapshot.
(module
  (memory (export "memory") 1)
  (func (export "_initialize") (loop $l (drop (memory.grow (i32.const 16))) (br $l)))
  (func (export "airlock_run")))
