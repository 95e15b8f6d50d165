;;; After GCBench: trees of many sizes, built from the top and from the bottom, beside a tree and
;;; an array of floats that live throughout.

(define-record-type node (make-node left right) node?
  (left left set-left!) (right right set-right!) (i node-i) (j node-j))

(define (tree-size depth) (- (expt 2 (+ depth 1)) 1))
(define (count-nodes tree) (if tree (+ 1 (count-nodes (left tree)) (count-nodes (right tree))) 0))

(define (populate! tree depth)
  (when (> depth 0)
    (set-left! tree (make-node #f #f))
    (set-right! tree (make-node #f #f))
    (populate! (left tree) (- depth 1))
    (populate! (right tree) (- depth 1)))
  tree)

(define (top-down depth) (populate! (make-node #f #f) depth))

(define (bottom-up depth)
  (if (= depth 0) (make-node #f #f) (make-node (bottom-up (- depth 1)) (bottom-up (- depth 1)))))

;; Returns the size of the long-lived tree and one of the floats.
(define (run max-depth)
  (bottom-up (+ max-depth 2))
  (let ((tree (top-down max-depth))
        (floats (list->vector (list-tabulate (tree-size max-depth) (lambda (i) (* i 0.5))))))
    (do ((depth 4 (+ depth 2))) ((> depth max-depth))
      (do ((i (quotient (tree-size (+ max-depth 2)) (tree-size depth)) (- i 1))) ((= i 0))
        (top-down depth)
        (bottom-up depth)))
    (list (count-nodes tree) (vector-ref floats 25))))
