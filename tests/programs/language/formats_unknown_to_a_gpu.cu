// expect: api-error
// findings: 13
// says: warning: a GPU's printf does not know `%zu`
// says: `%02hhx`
// says: `%td`
// says: `%jd`
// says: `%.*f`
// says: `%*.*s`
// says: `%llf`
// says: `%lc`
// says: `%'`
// says: `%1$`
// says: `% %`
// says: warning: printf has over 32 arguments
// An H200 printed each call in `wrong` wrongly, and each in `right` as C does.
#include <cstddef>
#include <cstdint>
#include <cstdio>

#define EIGHT(...) \
  __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define FOUR(text) text text text text
#define SIXTEEN(text) FOUR(FOUR(text))

__global__ void wrong() {
  printf("%zu\n", sizeof(int));  // FAULT
  printf("%02hhx\n", 171);
  printf("%td\n", ptrdiff_t{-5});
  printf("%jd\n", intmax_t{-6});
  printf("%.*f\n", 2, 1.5);
  printf("%*.*s\n", 4, 2, "abcd");
  printf("%llf\n", 1.5);
  printf("%lc %d\n", 65, 7);
  printf("%'d\n", 1234567);
  printf("%1$d\n", 1);
  printf("100% %d\n", 7);
  printf(SIXTEEN("%d%d") "%d\n", EIGHT(1, 2, 3, 4), 5);
  printf(SIXTEEN("%*d") "%*d\n", EIGHT(2, 1, 2, 1), 2, 1);
}

__global__ void right(const char* nothing) {
  printf(SIXTEEN("%d%%%d") "\n", EIGHT(1, 2, 3, 4));
  printf(SIXTEEN("%*d") "\n", EIGHT(2, 1, 2, 1));
  printf("%hd %lu %llx %lf %hf %F %-+ #08.3f %*.2f\n", 1, 2UL, 3ULL, 1.5, 1.5, 1.5, 1.5, 6, 1.5);
  printf("%hc %hs %lp %5% %y %.f [%.3s] 50%", 65, "ab", reinterpret_cast<void*>(16), 1.5, nothing);
}

int main() {
#ifndef FIXED
  wrong<<<1, 1>>>();
#endif
  right<<<1, 1>>>(nullptr);
  cudaDeviceSynchronize();
}
