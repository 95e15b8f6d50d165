#include "fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The status of HotSpot's -XX:+ExitOnOutOfMemoryError, so the driver treats all alike. */
enum { EXIT_OUT_OF_MEMORY = 3 };

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _Exit(EXIT_FAILURE);
}

void fail_out_of_memory(void) {
    fputs("out of memory\n", stderr);
    _Exit(EXIT_OUT_OF_MEMORY);
}
