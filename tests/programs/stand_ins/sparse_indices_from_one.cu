// expect: out-of-bounds
// nvcc: -lcusparse
// says: finds 3 in A's indices[1], but they must be from 0 to 2
// The columns count from 1. With FIXED they count from 0, and no row uses the element of x that is unwritten.
#include <cusparse.h>

#include "on_device.h"

int main() {
  OnDevice<int> offsets({0, 2, 3}), columns(kFixed ? std::vector{0, 2, 0} : std::vector{1, 3, 1});
  OnDevice<float> values(3, 1), x(3), y(2), buffer(4096);
  for (const int used : {0, 2}) cudaMemcpy(x + used, values, sizeof(float), cudaMemcpyDeviceToDevice);
  const float one = 1, zero = 0;
  cusparseHandle_t h;
  cusparseSpMatDescr_t a;
  cusparseDnVecDescr_t in, out;
  cusparseCreate(&h);
  cusparseCreateCsr(&a, 2, 3, 3, offsets, columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                    CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
  cusparseCreateDnVec(&in, 3, x, CUDA_R_32F);
  cusparseCreateDnVec(&out, 2, y, CUDA_R_32F);
  const auto op = CUSPARSE_OPERATION_NON_TRANSPOSE;
  cusparseSpMV(h, op, &one, a, in, &zero, out, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, buffer);  // FAULT
  cusparseDestroy(h);
  return kFixed && y.read() != std::vector<float>{2, 1};
}
