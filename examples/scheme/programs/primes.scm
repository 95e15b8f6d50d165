;;; A sieve that copies its list for each prime, by deep recursion.

(define (remove-multiples prime numbers)
  (cond ((null? numbers) '())
        ((= (remainder (car numbers) prime) 0) (remove-multiples prime (cdr numbers)))
        (else (cons (car numbers) (remove-multiples prime (cdr numbers))))))

(define (sieve numbers)
  (if (null? numbers)
      '()
      (cons (car numbers) (sieve (remove-multiples (car numbers) (cdr numbers))))))

;; Counts the primes below `limit`.
(define (run limit) (length (sieve (cddr (iota limit)))))
