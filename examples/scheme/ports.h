/* Buffered ports on files and strings. A file port that dies is flushed and closed. */
#ifndef SCHEME_PORTS_H
#define SCHEME_PORTS_H

#include "objects.h"

enum { NO_MORE_BYTES = -1 };

void ports_start(void);

/* A port on a descriptor that the caller goes on owning. */
Port *descriptor_port(int descriptor, bool is_output);
Port *open_file(Value path, bool is_output);
Port *open_input_string(Value string);
Port *open_output_string(void);
Value output_string(const Port *port);
void close_port(Port *port);

/* The port in `args[index]` if there is one, or else standard input or output. */
Port *port_argument(const Value *args, size_t count, size_t index, bool is_output);

int peek_byte(Port *port);
int get_byte(Port *port);
void put_byte(Port *port, uint8_t byte);
void put_text(Port *port, const char *text);
void flush(Port *port);

#endif
