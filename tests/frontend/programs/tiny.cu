__global__ void tiny(float* data) { data[0] = data[1] * data[2] + data[3]; }
