/* A shared library that is no plugin. */
int answer = 42;
