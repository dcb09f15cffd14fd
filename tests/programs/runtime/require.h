#pragma once

#include <cstdio>
#include <cstdlib>

#define REQUIRE(...)                                                 \
  do {                                                               \
    if (!(__VA_ARGS__)) {                                            \
      std::printf("line %d: %s is false\n", __LINE__, #__VA_ARGS__); \
      std::exit(1);                                                  \
    }                                                                \
  } while (false)

#define OK(...) REQUIRE((__VA_ARGS__) == cudaSuccess)
