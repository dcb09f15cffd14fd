// nvcc: -G
#include "control_flow.cu"
