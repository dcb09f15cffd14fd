// expect: unsupported
// nvcc: -lcusparse
// says: cusparseSgtsv2_bufferSizeExt is not supported
#include <cusparse.h>

int main() {
  cusparseHandle_t h;
  size_t bytes = 0;
  cusparseCreate(&h);
  const float* none = nullptr;
  const int status = cusparseSgtsv2_bufferSizeExt(h, 4, 1, none, none, none, none, 4, &bytes);  // FAULT
  cusparseDestroy(h);
  return status != CUSPARSE_STATUS_NOT_SUPPORTED;
}
