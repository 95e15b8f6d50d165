/* The symbol table. It is weak: a symbol that nothing uses and that means nothing is collected. */
#ifndef SCHEME_SYMBOLS_H
#define SCHEME_SYMBOLS_H

#include "objects.h"

/* The one symbol with this name. */
Value intern(const void *name, size_t length);
Value intern_text(const char *name);
/* A symbol that is not in the table. */
Value make_symbol(Value name);

/* Call it before giving a symbol a value, a macro or another meaning, which must outlive its uses.
 */
Symbol *keep_symbol(Value symbol);
void define_global(Value symbol, Value value);

size_t symbol_count(void);

#endif
