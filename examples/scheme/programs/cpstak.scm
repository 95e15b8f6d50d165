;;; Takeuchi's function in continuation-passing style: short-lived closures.

(define (tak x y z return)
  (if (< y x)
      (tak (- x 1) y z
           (lambda (a)
             (tak (- y 1) z x
                  (lambda (b)
                    (tak (- z 1) x y (lambda (c) (tak a b c return)))))))
      (return z)))

(define (run n) (tak (* 3 n) (* 2 n) n (lambda (result) result)))
