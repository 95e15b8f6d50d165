# `make` builds $(BUILD)/scheme, which loads Gleaner when it starts.
# `make boehm` builds $(BUILD)/scheme-boehm from the same sources.
BUILD ?= build
CFLAGS ?= -O2 -g

FLAGS := -std=c11 -D_POSIX_C_SOURCE=200809L -Wall -Wextra -Werror -I$(BUILD) $(CFLAGS)
SOURCES := $(wildcard *.c)
HEADERS := $(wildcard *.h) $(wildcard ../../include/*.h) $(BUILD)/prelude.inc

.PHONY: gleaner boehm
gleaner: $(BUILD)/scheme
boehm: $(BUILD)/scheme-boehm

$(BUILD)/scheme: $(SOURCES:%.c=$(BUILD)/%.gleaner.o)
	$(CC) $(CFLAGS) $^ -o $@ -ldl -lm

$(BUILD)/scheme-boehm: $(SOURCES:%.c=$(BUILD)/%.boehm.o)
	$(CC) $(CFLAGS) $^ -o $@ -lgc -lm

$(BUILD)/%.gleaner.o: %.c $(HEADERS)
	$(CC) $(FLAGS) -I../../include -c $< -o $@

$(BUILD)/%.boehm.o: %.c $(HEADERS)
	$(CC) $(FLAGS) '-DCOLLECTOR="collector_boehm.h"' -c $< -o $@

$(BUILD)/prelude.inc: prelude.scm
	mkdir -p $(BUILD)
	od -An -v -td1 $< | sed 's/[0-9][0-9]*/&,/g' > $@
