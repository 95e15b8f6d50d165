;;; Running out of each kind of memory is an error that a program survives. It needs a small heap.

;; Not a list, since one stale word on the C stack would keep all of that.
(define hoard (make-vector 50000 #f))
(define (fill i) (vector-set! hoard i (make-vector 100 0)))
(define (empty-from i) (when (< i 50000) (vector-set! hoard i #f) (empty-from (+ i 1))))
(check (guard (e (#t (empty-from 0) (error-object-message e))) (repeat 50000 fill))
       "out of memory")
(check (length (iota 10000)) 10000)

(check-error (let deeper () (+ 1 (deeper))) "stack overflow")
(check-error (read (open-input-string (make-string 1000000 #\())) "nested too deeply")
(check (> (collection-count) 0) #t)
