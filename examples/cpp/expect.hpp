// The one assertion that both programs use.
#ifndef EXPECT_HPP
#define EXPECT_HPP

#include <cstdio>
#include <cstdlib>

#define EXPECT(condition) \
    do { \
        if (condition) break; \
        std::fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition); \
        std::exit(EXIT_FAILURE); \
    } while (0)

#endif
