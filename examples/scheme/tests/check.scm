;;; Loaded before each test file. The first check that fails ends the run.

(define (check-equal form actual expected)
  (unless (equal? actual expected) (error "failed:" form 'gave actual 'not expected)))

(define-macro (check form expected) `(check-equal ',form ,form ,expected))

(define-macro (check-error form message)
  `(check (guard (e ((error-object? e) (error-object-message e))) ,form 'no-error) ,message))

(define (repeat count f) (do ((i 0 (+ i 1))) ((= i count)) (f i)))
