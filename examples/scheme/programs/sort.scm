;;; Merge sort on lists: data of middling lifetime.

(define (reverse-onto items tail)
  (if (null? items) tail (reverse-onto (cdr items) (cons (car items) tail))))

(define (merge a b merged)
  (cond ((null? a) (reverse-onto merged b))
        ((null? b) (reverse-onto merged a))
        ((< (car b) (car a)) (merge a (cdr b) (cons (car b) merged)))
        (else (merge (cdr a) b (cons (car a) merged)))))

(define (sort items count)
  (if (= count 1)
      (list (car items))
      (let ((half (quotient count 2)))
        (merge (sort items half) (sort (list-tail items half) (- count half)) '()))))

;; Sorts a shuffle of the numbers below `count`, and says whether they come out in order.
(define (run count)
  (let ((shuffled (list-tabulate count (lambda (i) (remainder (* i 1000003) count)))))
    (equal? (sort shuffled count) (iota count))))
