;;; Counts the ways to place n queens, with lists of the rows that are still free.

(define (safe? row distance placed)
  (or (null? placed)
      (and (not (= (car placed) (+ row distance)))
           (not (= (car placed) (- row distance)))
           (safe? row (+ distance 1) (cdr placed)))))

(define (solutions untried skipped placed)
  (cond ((pair? untried)
         (+ (if (safe? (car untried) 1 placed)
                (solutions (append (cdr untried) skipped) '() (cons (car untried) placed))
                0)
            (solutions (cdr untried) (cons (car untried) skipped) placed)))
        ((null? skipped) 1)
        (else 0)))

(define (run n) (solutions (iota n) '() '()))
