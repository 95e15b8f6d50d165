;;; Interns many symbols and keeps one in a hundred: work for the weak table.

(define (numbered i) (string->symbol (string-append "symbol-" (number->string i))))

;; Counts the kept symbols that interning finds again.
(define (run count)
  (do ((i 0 (+ i 1))
       (kept '() (let ((symbol (numbered i)))
                   (if (= (remainder i 100) 0) (cons (cons i symbol) kept) kept))))
      ((= i count)
       (length (filter (lambda (entry) (eq? (numbered (car entry)) (cdr entry))) kept)))))
