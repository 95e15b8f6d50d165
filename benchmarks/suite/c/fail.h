/* Ways to end a run early, from any thread. */
#ifndef FAIL_H
#define FAIL_H

__attribute__((noreturn, cold, format(printf, 1, 2))) void fail(const char *format, ...);
__attribute__((noreturn, cold)) void fail_out_of_memory(void);

#endif
