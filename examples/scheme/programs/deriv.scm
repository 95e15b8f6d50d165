;;; Symbolic differentiation: small trees that die at once.

(define (derive e)
  (if (pair? e)
      (let ((operator (car e)) (a (car (cdr e))) (b (car (cdr (cdr e)))))
        (cond ((eq? operator '*) (list '+ (list '* (derive a) b) (list '* a (derive b))))
              ((eq? operator '/)
               (list '/ (list '- (list '* (derive a) b) (list '* a (derive b))) (list '* b b)))
              (else (list operator (derive a) (derive b)))))
      (if (eq? e 'x) 1 0)))

(define (value-at x e)
  (cond ((pair? e) ((eval (car e)) (value-at x (cadr e)) (value-at x (caddr e))))
        ((eq? e 'x) x)
        (else e)))

;; Returns the second derivative at x = 2.
(define (run times)
  (do ((i 0 (+ i 1))
       (result #f (derive (derive '(+ (* 3 (* x (* x x))) (- (/ 8 x) (* 5 x)))))))
      ((= i times) (value-at 2 result))))
