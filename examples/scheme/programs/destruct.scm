;;; Destructive list surgery: new pairs are stored into old ones.

;; Cuts a list after `count` items and returns the rest.
(define (cut! items count)
  (let* ((last (list-tail items (- count 1))) (rest (cdr last)))
    (set-cdr! last '())
    rest))

;; Copies `items` onto the end of `row`, adding 1 to each.
(define (extend! row items)
  (cond ((pair? (cdr row)) (extend! (cdr row) items))
        ((pair? items)
         (set-cdr! row (cons (+ (car items) 1) '()))
         (extend! (cdr row) (cdr items)))))

;; Each row hands all but its first two items to the next.
(define (pass-along! rows)
  (do ((rest rows (cdr rest)) (carried '() (swap-tail! (car rest) carried)))
      ((null? rest) (extend! (car rows) carried))))

(define (swap-tail! row items)
  (let ((tail (cut! row 2)))
    (extend! row items)
    tail))

;; Returns the sum of all items.
(define (run size)
  (let ((rows (list-tabulate (* 20 size) (lambda (i) (iota 12)))))
    (do ((i 0 (+ i 1))) ((= i 20)) (pass-along! rows))
    (fold-left (lambda (sum row) (apply + sum row)) 0 rows)))
