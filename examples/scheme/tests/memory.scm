;;; What depends on the collector. It writes files in the current folder. A stale word on the C
;;; stack may keep a dead object, so the checks on death allow a few survivors.

;; Identity hashes survive moves.
(let ((table (make-hash-table))
      (keys (list-tabulate 500 (lambda (i) (if (odd? i) (list i) (vector i))))))
  (for-each (lambda (key) (hash-table-set! table key key)) keys)
  (check (collect) #t)
  (check (filter (lambda (key) (not (eq? key (hash-table-ref/default table key #f)))) keys) '()))

;; An old vector, box and global are the only holders of young objects.
(define old-global #f)
(let ((vector (make-vector 3000 #f)) (box #f))
  (collect)
  (repeat 3000 (lambda (i)
                 (vector-set! vector i (list i))
                 (when (= i 10) (set! box (list 'box)) (set! old-global (list 'global)))
                 (make-bytevector 2000)))
  (check (list (apply + (map car (vector->list vector))) box old-global) '(4498500 (box) (global))))

;; The symbol table forgets unused symbols, and only those.
(define (numbered i) (string->symbol (string-append "s" (number->string i))))
(eval `(define ,(numbered -1) 'still-bound))
(collect)
(let* ((before (symbol-count)) (kept (list-tabulate 100 numbered)))
  (repeat 2000 numbered)
  (collect)
  (check (< (symbol-count) (+ before 150)) #t)
  (check (list-tabulate 100 numbered) kept)
  (check (eval (numbered -1)) 'still-bound))

;; A dead port is flushed by its finalizer; a live one is left alone.
(define (file-name i) (string-append "file-" (number->string i)))
(define (first-datum path)
  (let* ((port (open-input-file path)) (datum (read port)))
    (close-port port)
    datum))
(let ((live (open-output-file "live")))
  (write 'late live)
  (repeat 20 (lambda (i) (write i (open-output-file (file-name i)))))
  (collect)
  (check (> (length (filter (lambda (i) (eqv? i (first-datum (file-name i)))) (iota 20))) 15) #t)
  (check (first-datum "live") #!eof)
  (close-port live)
  (check (first-datum "live") 'late)
  (check-error (write 'x live) "not open for output:"))

;; Leaked ports give their descriptors back. The test runs with a limit of 128.
(repeat 400 (lambda (i) (check (read-char (open-input-file "live")) #\l)))

;; Reads go straight into a bytevector, after what the port has buffered.
(define text (apply string-append (map number->string (iota 3000))))
(let ((port (open-output-file "digits")))
  (display "first line\n" port)
  (display text port)
  (close-port port))
(let ((port (open-input-file "digits")) (bytes (make-bytevector 12000)))
  (check (read-line port) "first line")
  (check (read-bytevector! bytes port) (string-length text))
  (check (utf8->string bytes 0 (string-length text)) text)
  (check (read-bytevector! bytes port) #!eof))

;; This error is raised inside a critical section. Left open, that would defer the collection.
(check-error (read-bytevector! (make-bytevector 8) (open-input-file ".")) "Is a directory")
(check (collect) #t)
(check-error (open-input-file "missing") "No such file or directory")
