;;; The Mandelbrot set: every operation allocates a float.

(define (inside? cx cy)
  (let next ((x 0.0) (y 0.0) (steps 0))
    (let ((xx (* x x)) (yy (* y y)))
      (cond ((> (+ xx yy) 4.0) #f)
            ((= steps 50) #t)
            (else (next (+ (- xx yy) cx) (+ (* 2.0 (* x y)) cy) (+ steps 1)))))))

;; Counts the points of a square grid that do not escape.
(define (run side)
  (define (scale i) (/ (* 2.0 i) side))
  (do ((i 0 (+ i 1))
       (count 0 (if (inside? (- (scale (remainder i side)) 1.5) (- (scale (quotient i side)) 1.0))
                    (+ count 1)
                    count)))
      ((= i (* side side)) count)))
