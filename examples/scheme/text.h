/* Values as text: the reader and the printer. */
#ifndef SCHEME_TEXT_H
#define SCHEME_TEXT_H

#include "ports.h"

/* Returns END_OF_FILE if only space and comments are left. */
Value read_datum(Port *port);

/* With `quoted`, strings and characters are written so that they read back. */
void print(Port *port, Value value, bool quoted);

#endif
