// nvcc: -G
#include "waiting.cu"
