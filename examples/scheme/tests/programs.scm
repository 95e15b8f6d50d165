;;; Each of the programs, at a small size. It runs in their folder.

(define (run-program name size)
  (load (string-append name ".scm"))
  (run size))

(check (run-program "tak" 6) 7)
(check (run-program "cpstak" 6) 7)
(check (run-program "deriv" 50) 38)
(check (run-program "destruct" 2) (* 40 (+ 66 (* 20 10))))
(check (run-program "nqueens" 8) 92)
(check (run-program "primes" 1000) 168)
(check (run-program "gcbench" 8) '(511 12.5))
(check (run-program "mandelbrot" 12) 60)
(check (run-program "sort" 1000) #t)
(check (run-program "strings" 100) 2123)
(check (run-program "tables" 200) '(200 379900))
(check (run-program "symbols" 2000) 20)
