;;; A cache keyed by identity, in which each new entry evicts the oldest.

;; Returns the number of entries and the sum of their first items.
(define (run capacity)
  (let ((table (make-hash-table)) (keys (make-vector capacity #f)))
    (do ((i 0 (+ i 1))) ((= i (* 10 capacity)))
      (let ((key (list i)) (place (remainder i capacity)))
        (hash-table-delete! table (vector-ref keys place))
        (vector-set! keys place key)
        (hash-table-set! table key (list i i i i))))
    (list (hash-table-count table)
          (fold-left (lambda (sum key) (+ sum (car (hash-table-ref/default table key #f))))
                     0
                     (vector->list keys)))))
