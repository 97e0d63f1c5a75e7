/* `bcryptprimitives.dll`, from which Rust's standard library takes random bytes. Wine has had it only since 8.15. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) { return RtlGenRandom(bytes, (ULONG)count); }
