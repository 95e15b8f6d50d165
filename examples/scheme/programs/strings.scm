;;; Builds lines of text and cuts them up again: objects of many sizes that hold no references.

(define (make-line seed)
  (do ((i 0 (+ i 1)) (line "" (string-append line (number->string (* seed i)) " ")))
      ((= i 20) line)))

(define (rotate line by) (string-append (substring line by) (substring line 0 by)))

;; Keeps the latest lines, and returns their total length.
(define (run count)
  (let ((recent (make-vector (quotient count 4) "")))
    (do ((i 0 (+ i 1))) ((= i count))
      (do ((by 1 (+ by 1)) (line (make-line i) (rotate line by)))
          ((= by 20) (vector-set! recent (remainder i (vector-length recent)) line))))
    (apply + (map string-length (vector->list recent)))))
