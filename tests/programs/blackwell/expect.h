// For programs that compare several results.
#pragma once

#include "../hopper/hopper.h"

inline bool all_right = true;

template <class T>
void expect(const char* what, const DeviceArray<T>& given, const std::vector<T>& wanted) {
  if (given.read() == wanted) return;
  std::printf("%s is wrong\n", what);
  all_right = false;
}
