// nvcc: --use_fast_math
#include "deliberate_infinities.cu"
