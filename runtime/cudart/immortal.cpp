// The linker sends this library's calls of __cxa_atexit here, so none of its static objects is ever
// destroyed: kernels may still be running while the program exits, and its destructors may call CUDA.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }
