// expect: unsupported
// says: cudaGraphicsUnregisterResource is not supported
int main() {
  return cudaGraphicsUnregisterResource(nullptr) != cudaErrorNotSupported;  // FAULT
}
