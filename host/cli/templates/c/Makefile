CFLAGS ?= -O2 -Wall -Wextra
SOURCES = {{name}}.c brant.h brant_call.h brant_json.h

{{library}}: $(SOURCES)
	$(CC) $(CFLAGS) -shared -fPIC {{name}}.c -o $@

run-tests: tests/test.c $(SOURCES)
	$(CC) $(CFLAGS) -I. tests/test.c {{name}}.c -o $@

.PHONY: test
test: run-tests
	./run-tests
