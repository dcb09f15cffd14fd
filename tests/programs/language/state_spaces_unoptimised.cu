// nvcc: -G
#include "state_spaces.cu"
