#include "ports.h"

#include "primitives.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { FILE_BUFFER_BYTES = 4096, STRING_BUFFER_BYTES = 32 };

typedef struct {
    int descriptor;
    bool is_output;
    uint8_t *bytes;
    size_t count;
    ssize_t result;
} Transfer;

static void *transfer_bytes(void *argument) {
    Transfer *t = argument;
    do {
        t->result = t->is_output ? write(t->descriptor, t->bytes, t->count)
                                 : read(t->descriptor, t->bytes, t->count);
    } while (t->result < 0 && errno == EINTR);
    return NULL;
}

/* One read or write, straight to or from a bytevector. The critical section holds that in place,
 * and collections go ahead while the call blocks. */
static size_t transfer(const Port *port, Value *root, size_t start, size_t end) {
    Bytes *bytevector = critical_enter(root);
    Transfer call = {port->descriptor, port->is_output, bytevector->bytes + start, end - start, 0};
    call_blocking(transfer_bytes, &call);
    if (call.result < 0) fail(strerror(errno), (Value)port); /* Unwinding leaves the section. */
    critical_exit(bytevector);
    return (size_t)call.result;
}

static Bytes *buffer_of(const Port *port) { return (Bytes *)load(&port->buffer); }

static Port *make_port(Value buffer, int descriptor, bool is_output) {
    Port *port = new_object(TYPE_PORT, 0);
    port->buffer = buffer;
    port->descriptor = descriptor;
    port->is_output = is_output;
    return port;
}

Port *descriptor_port(int descriptor, bool is_output) {
    return make_port((Value)new_object(TYPE_BYTEVECTOR, FILE_BUFFER_BYTES), descriptor, is_output);
}

Port *open_input_string(Value string) {
    Port *port = make_port(string, -1, false);
    port->limit = length_of(expect(string, TYPE_STRING));
    return port;
}

Port *open_output_string(void) {
    return make_port((Value)new_object(TYPE_BYTEVECTOR, STRING_BUFFER_BYTES), -1, true);
}

Value output_string(const Port *port) {
    return make_bytes(TYPE_STRING, buffer_of(port)->bytes, port->position);
}

void ports_start(void) {
    globals[ROOT_INPUT] = (Value)descriptor_port(STDIN_FILENO, false);
    globals[ROOT_OUTPUT] = (Value)descriptor_port(STDOUT_FILENO, true);
}

void flush(Port *port) {
    if (!port->is_output || port->descriptor < 0) return;
    Value buffer = (Value)buffer_of(port);
    size_t end = port->position;
    port->position = 0;
    for (size_t done = 0; done < end;) done += transfer(port, &buffer, done, end);
}

static Value flush_value(Value port) {
    flush((Port *)port);
    return VOID;
}

/* Closes the port even if flushing fails. Returns VOID, or the error. */
static Value close_quietly(Port *port) {
    Value error = VOID;
    if (port->is_closed) return error;
    protect(flush_value, (Value)port, &error);
    port->is_closed = true;
    if (port->descriptor >= 0) close(port->descriptor);
    return error;
}

void close_port(Port *port) {
    Value error = close_quietly(port);
    if (error != VOID) raise_value(error);
}

static void finalize_port(void *port) { close_quietly(port); }

typedef struct {
    char path[PATH_MAX];
    int flags;
    int descriptor;
} Opening;

static void *open_path(void *argument) {
    Opening *opening = argument;
    opening->descriptor = open(opening->path, opening->flags, 0666);
    return NULL;
}

static bool try_open(Opening *opening) {
    finalizers_run();
    call_blocking(open_path, opening);
    return opening->descriptor >= 0;
}

Port *open_file(Value path, bool is_output) {
    Opening opening = {.flags = is_output ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY};
    if (!string_to_c(expect(path, TYPE_STRING), opening.path, PATH_MAX)) fail("bad path:", path);
    Port *port = descriptor_port(-1, is_output);
    /* Out of descriptors: dead ports may be holding some. */
    if (!try_open(&opening) && !(errno == EMFILE && collect() && try_open(&opening)))
        fail(strerror(errno), path);
    port->descriptor = opening.descriptor;
    finalizer_add(port, finalize_port);
    return port;
}

int peek_byte(Port *port) {
    Value buffer = (Value)buffer_of(port);
    if (port->position == port->limit && port->descriptor >= 0) {
        port->limit = transfer(port, &buffer, 0, FILE_BUFFER_BYTES);
        port->position = 0;
    }
    return port->position < port->limit ? buffer_of(port)->bytes[port->position] : NO_MORE_BYTES;
}

int get_byte(Port *port) {
    int byte = peek_byte(port);
    if (byte != NO_MORE_BYTES) port->position++;
    return byte;
}

static void grow_buffer(Port *port) {
    Bytes *longer = new_object(TYPE_BYTEVECTOR, 2 * port->position);
    memcpy(longer->bytes, buffer_of(port)->bytes, port->position);
    store(&port->buffer, (Value)longer);
}

void put_byte(Port *port, uint8_t byte) {
    if (port->position == length_of(buffer_of(port))) {
        if (port->descriptor < 0) grow_buffer(port);
        else flush(port);
    }
    buffer_of(port)->bytes[port->position++] = byte;
}

void put_text(Port *port, const char *text) {
    while (*text) put_byte(port, (uint8_t)*text++);
}

Port *port_argument(const Value *args, size_t count, size_t index, bool is_output) {
    Value value = index < count ? args[index] : globals[is_output ? ROOT_OUTPUT : ROOT_INPUT];
    Port *port = expect(value, TYPE_PORT);
    if (port->is_closed || port->is_output != is_output)
        fail(is_output ? "not open for output:" : "not open for input:", value);
    return port;
}

static Value character_or_end(int byte) {
    return byte == NO_MORE_BYTES ? END_OF_FILE : character((uint8_t)byte);
}

PRIMITIVE(input_file) { return (Value)open_file(args[0], false); }
PRIMITIVE(output_file) { return (Value)open_file(args[0], true); }
PRIMITIVE(input_string) { return (Value)open_input_string(args[0]); }
PRIMITIVE(new_output_string) { return (Value)open_output_string(); }
PRIMITIVE(get_output_string) { return output_string(port_argument(args, count, 0, true)); }
PRIMITIVE(flush_output) { return flush_value((Value)port_argument(args, count, 0, true)); }
PRIMITIVE(read_char) { return character_or_end(get_byte(port_argument(args, count, 0, false))); }
PRIMITIVE(peek_char) { return character_or_end(peek_byte(port_argument(args, count, 0, false))); }
PRIMITIVE(eof_object) { return END_OF_FILE; }

PRIMITIVE(close_any) {
    close_port(expect(args[0], TYPE_PORT));
    return VOID;
}

/* Takes what the port has buffered, then blocks until the bytevector is full or the file ends. */
PRIMITIVE(read_bytevector) {
    Port *port = port_argument(args, count, 1, false);
    size_t length = length_of(expect(args[0], TYPE_BYTEVECTOR)), done = 0;
    while (done < length && port->position < port->limit)
        ((Bytes *)args[0])->bytes[done++] = (uint8_t)get_byte(port);
    for (size_t got = 1; got && done < length && port->descriptor >= 0; done += got)
        got = transfer(port, &args[0], done, length);
    return done || !length ? fixnum((int64_t)done) : END_OF_FILE;
}

const Primitive PORT_PRIMITIVES[] = {
    {"open-input-file", input_file, 1, 1},
    {"open-output-file", output_file, 1, 1},
    {"open-input-string", input_string, 1, 1},
    {"open-output-string", new_output_string, 0, 0},
    {"get-output-string", get_output_string, 1, 1},
    {"flush-output-port", flush_output, 0, 1},
    {"close-port", close_any, 1, 1},
    {"read-char", read_char, 0, 1},
    {"peek-char", peek_char, 0, 1},
    {"read-bytevector!", read_bytevector, 1, 2},
    {"eof-object", eof_object, 0, 0},
    {0},
};
