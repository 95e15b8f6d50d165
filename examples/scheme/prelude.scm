;;; The part of the language that is written in itself. Macros are not hygienic.

;; The compiler turns each inner call into an instruction; these make the names values too.
(define (eq? a b) (eq? a b))
(define (not x) (not x))
(define (null? x) (null? x))
(define (pair? x) (pair? x))
(define (cons a b) (cons a b))
(define (car pair) (car pair))
(define (cdr pair) (cdr pair))
(define (set-car! pair x) (set-car! pair x))
(define (set-cdr! pair x) (set-cdr! pair x))
(define (vector-ref vector i) (vector-ref vector i))
(define (vector-set! vector i x) (vector-set! vector i x))

;;; Lists

(define (caar x) (car (car x)))
(define (cadr x) (car (cdr x)))
(define (cdar x) (cdr (car x)))
(define (cddr x) (cdr (cdr x)))
(define (caddr x) (car (cddr x)))
(define (list? x) (if (pair? x) (list? (cdr x)) (null? x)))
(define (list-tail items k) (if (= k 0) items (list-tail (cdr items) (- k 1))))
(define (list-ref items k) (car (list-tail items k)))

(define (apply f . arguments)
  (%apply f (let spread ((rest arguments))
              (if (null? (cdr rest)) (car rest) (cons (car rest) (spread (cdr rest)))))))

(define (fold-left f result items)
  (if (null? items) result (fold-left f (f result (car items)) (cdr items))))

(define (reverse items) (fold-left (lambda (result x) (cons x result)) '() items))
(define (%map f items) (if (null? items) '() (cons (f (car items)) (%map f (cdr items)))))

(define (map f items . others)
  (if (null? others)
      (%map f items)
      (let next ((lists (cons items others)))
        (if (memq '() lists) '() (cons (%apply f (%map car lists)) (next (%map cdr lists)))))))

(define (for-each f items) (if (pair? items) (begin (f (car items)) (for-each f (cdr items)))))

(define (filter keep? items)
  (reverse (fold-left (lambda (kept x) (if (keep? x) (cons x kept) kept)) '() items)))

(define (find-tail found? items)
  (if (null? items) #f (if (found? (car items)) items (find-tail found? (cdr items)))))

(define (find found? items) (let ((tail (find-tail found? items))) (if tail (car tail) #f)))
(define (memq x items) (find-tail (lambda (y) (eq? x y)) items))
(define (memv x items) (find-tail (lambda (y) (eqv? x y)) items))
(define (member x items) (find-tail (lambda (y) (equal? x y)) items))
(define (assq key entries) (find (lambda (entry) (eq? key (car entry))) entries))
(define (assv key entries) (find (lambda (entry) (eqv? key (car entry))) entries))
(define (assoc key entries) (find (lambda (entry) (equal? key (car entry))) entries))

(define (list-tabulate count f)
  (let next ((i (- count 1)) (result '()))
    (if (< i 0) result (next (- i 1) (cons (f i) result)))))

(define (iota count) (list-tabulate count (lambda (i) i)))

;;; Syntax

(define (%quasiquote x)
  (if (not (pair? x))
      (list 'quote x)
      (if (eq? (car x) 'unquote)
          (cadr x)
          (if (if (pair? (car x)) (eq? (caar x) 'unquote-splicing) #f)
              (list append (cadr (car x)) (%quasiquote (cdr x)))
              (list cons (%quasiquote (car x)) (%quasiquote (cdr x)))))))

(%set-macro! 'quasiquote %quasiquote)
(%set-macro! 'define-macro
             (lambda (head . body) `(%set-macro! ',(car head) (lambda ,(cdr head) ,@body))))

(define (gensym) (string->uninterned-symbol "temporary"))

(define-macro (when test . body) `(if ,test (begin ,@body)))
(define-macro (unless test . body) `(if ,test #!void (begin ,@body)))

(define-macro (and . tests)
  (if (null? tests)
      #t
      (if (null? (cdr tests)) (car tests) `(if ,(car tests) (and ,@(cdr tests)) #f))))

(define-macro (cond . clauses)
  (when (pair? clauses)
    (let ((test (caar clauses)) (body (cdar clauses)) (rest `(cond ,@(cdr clauses))))
      (if (eq? test 'else)
          `(begin ,@body)
          (if (null? body) `(or ,test ,rest) `(if ,test (begin ,@body) ,rest))))))

(define-macro (case key . clauses)
  (let ((value (gensym)))
    (define (translate clause)
      (if (eq? (car clause) 'else) clause `((,memv ,value ',(car clause)) ,@(cdr clause))))
    `(let ((,value ,key)) (cond ,@(map translate clauses)))))

(define-macro (let* bindings . body)
  (if (null? bindings) `(let () ,@body) `(let (,(car bindings)) (let* ,(cdr bindings) ,@body))))

(define-macro (letrec bindings . body)
  `(let () ,@(map (lambda (binding) `(define ,@binding)) bindings) (let () ,@body)))

(define-macro (do bindings exit . body)
  (let ((loop (gensym)))
    `(let ,loop ,(map (lambda (b) (list (car b) (cadr b))) bindings)
       (if ,(car exit)
           (begin ,@(cdr exit))
           (begin ,@body
                  (,loop ,@(map (lambda (b) (if (null? (cddr b)) (car b) (caddr b))) bindings)))))))

;; A record's type is a symbol that nothing else can name.
(define-macro (define-record-type name constructor predicate . fields)
  (let ((type `',(string->uninterned-symbol (symbol->string name))))
    (define (initial-value field) (and (memq (car field) (cdr constructor)) (car field)))
    (define (accessors field i)
      `(begin (define (,(cadr field) r) (%record-ref r ,type ,i))
              ,@(map (lambda (setter) `(define (,setter r x) (%record-set! r ,type ,i x)))
                     (cddr field))))
    `(begin (define ,constructor (%record ,type ,@(map initial-value fields)))
            (define (,predicate x) (%record? x ,type))
            ,@(map accessors fields (iota (length fields))))))

;;; Errors

(define (error message . irritants) (raise (%record 'error message irritants)))
(define (error-object? x) (%record? x 'error))
(define (error-object-message e) (%record-ref e 'error 0))
(define (error-object-irritants e) (%record-ref e 'error 1))

(define-macro (guard handler . body)
  `(%catch (lambda () ,@body)
           (lambda (,(car handler)) (cond ,@(cdr handler) (else (raise ,(car handler)))))))

(define (display-error raised port)
  (define (show message irritants)
    (display message port)
    (for-each (lambda (x) (display " " port) (write x port)) irritants)
    (newline port))
  (if (error-object? raised)
      (show (error-object-message raised) (error-object-irritants raised))
      (show "raised:" (list raised))))

;;; Numbers

(define (zero? n) (= n 0))
(define (positive? n) (> n 0))
(define (negative? n) (< n 0))
(define (even? n) (= (remainder n 2) 0))
(define (odd? n) (not (even? n)))
(define (abs n) (if (< n 0) (- n) n))
(define (min n . others) (fold-left (lambda (a b) (if (< b a) b a)) n others))
(define (max n . others) (fold-left (lambda (a b) (if (> b a) b a)) n others))

(define (expt base power)
  (cond ((< power 0) (/ (expt base (- power))))
        ((= power 0) 1)
        (else (* base (expt base (- power 1))))))

;;; Vectors, strings and ports

(define (boolean? x) (or (eq? x #t) (eq? x #f)))
(define (vector . items) (list->vector items))
(define (vector->list v) (list-tabulate (vector-length v) (lambda (i) (vector-ref v i))))
(define (string->list s) (list-tabulate (string-length s) (lambda (i) (string-ref s i))))
(define char=? eq?)
(define string=? equal?)
(define (eof-object? x) (eq? x (eof-object)))
(define (newline . port) (apply display "\n" port))
(define (print x) (display x) (newline))

(define (call-with-output-string f)
  (let ((port (open-output-string)))
    (f port)
    (get-output-string port)))

(define (list->string characters)
  (call-with-output-string (lambda (port) (for-each (lambda (c) (display c port)) characters))))

(define (read-line . port)
  (let next ((line '()))
    (let ((c (apply read-char port)))
      (cond ((and (eof-object? c) (null? line)) c)
            ((or (eof-object? c) (eq? c #\newline)) (list->string (reverse line)))
            (else (next (cons c line)))))))

(define (load path)
  (let ((port (open-input-file path)))
    (do ((form (read port) (read port))) ((eof-object? form) (close-port port))
      (eval form))))
