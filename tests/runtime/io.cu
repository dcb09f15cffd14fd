// io FUNCTION SCENE: moves a buffer that the device uses to or from a file, a pipe or a socket. It exits with
// 0 if the right bytes were moved.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <string>
#include <thread>

constexpr size_t kBytes = 32 << 10;  // more than a stream would copy, and less than a pipe holds
constexpr size_t kHalf = kBytes / 2;

std::string function;
int file, pipes[2], sockets[2];

__global__ void fill(char* bytes, char value) { bytes[blockIdx.x * blockDim.x + threadIdx.x] = value; }

bool uses_socket() { return function.find("send") == 0 || function.find("recv") == 0; }
bool uses_pipe() { return function == "read" || function == "write"; }

// Returns what arrived.
std::string put(char* buffer) {
  iovec halves[] = {{buffer, kHalf}, {buffer + kHalf, kHalf}};
  const msghdr message{nullptr, 0, halves, 2};
  FILE* stream = fdopen(dup(file), "w");
  if (function == "write") write(pipes[1], buffer, kBytes);                     // WRITE
  if (function == "pwrite") pwrite(file, buffer, kBytes, 0);                    // PWRITE
  if (function == "writev") writev(file, halves, 2);                            // WRITEV
  if (function == "pwritev") pwritev(file, halves, 2, 0);                       // PWRITEV
  if (function == "send") send(sockets[1], buffer, kBytes, 0);                  // SEND
  if (function == "sendto") sendto(sockets[1], buffer, kBytes, 0, nullptr, 0);  // SENDTO
  if (function == "sendmsg") sendmsg(sockets[1], &message, 0);                  // SENDMSG
  if (function == "fwrite") fwrite(buffer, 4, kBytes / 4, stream);              // FWRITE
  if (function == "ofstream") std::ofstream("io.data").write(buffer, kBytes);   // OFSTREAM
  fclose(stream);
  close(pipes[1]);
  close(sockets[1]);
  lseek(file, 0, SEEK_SET);
  std::string got(kBytes, 0);
  read(uses_pipe() ? pipes[0] : uses_socket() ? sockets[0] : file, got.data(), kBytes);
  return got;
}

void offer(const std::string& text) {
  write(uses_pipe() ? pipes[1] : uses_socket() ? sockets[1] : file, text.data(), text.size());
  lseek(file, 0, SEEK_SET);
}

void get(char* buffer) {
  iovec halves[] = {{buffer, kHalf}, {buffer + kHalf, kHalf}};
  msghdr message{nullptr, 0, halves, 2};
  FILE* stream = fdopen(dup(file), "r");
  if (function == "read") read(pipes[0], buffer, kBytes);                                 // READ
  if (function == "pread") pread(file, buffer, kBytes, 0);                                // PREAD
  if (function == "readv") readv(file, halves, 2);                                        // READV
  if (function == "preadv") preadv(file, halves, 2, 0);                                   // PREADV
  if (function == "recv") recv(sockets[0], buffer, kBytes, 0);                            // RECV
  if (function == "recvfrom") recvfrom(sockets[0], buffer, kBytes, 0, nullptr, nullptr);  // RECVFROM
  if (function == "recvmsg") recvmsg(sockets[0], &message, 0);                            // RECVMSG
  if (function == "fread") fread(buffer, 4, kBytes / 4, stream);                          // FREAD
  if (function == "ifstream") std::ifstream("io.data").read(buffer, kBytes);              // IFSTREAM
  fclose(stream);
}

int main(int, char** words) {
  function = words[1];
  const std::string scene = words[2];
  file = open("io.data", O_RDWR | O_CREAT | O_TRUNC, 0600);
  pipe(pipes);
  socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);

  // The buffer shares its first page with 256 other bytes.
  char *start, *device;
  scene == "managed" ? cudaMallocManaged(&start, 2 * kBytes) : cudaMallocHost(&start, 2 * kBytes);
  char* buffer = start + 256;
  const std::string old(kBytes, 'o'), fresh(kBytes, 'n');
  old.copy(buffer, kBytes);
  cudaMalloc(&device, kBytes);
  cudaMemset(device, 'o', kBytes);
  cudaDeviceSynchronize();

  std::thread reader;
  if (scene == "blocked") {
    reader = std::thread(get, buffer);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  if (scene == "download" || scene == "waited") cudaMemcpyAsync(buffer, device, kBytes, cudaMemcpyDefault);
  if (scene == "upload") cudaMemcpyAsync(device, buffer, kBytes, cudaMemcpyDefault);
  if (scene == "managed" || scene == "short") fill<<<1, 256>>>(buffer + kBytes - 256, 'o');
  if (scene == "beside" || scene == "blocked" || scene == "afterwards") fill<<<1, 256>>>(start, 'x');
  if (scene == "waited") cudaDeviceSynchronize();

  bool is_right = true;
  if (function.find("write") != std::string::npos || function.find("send") == 0 || function == "ofstream") {
    is_right = put(buffer) == old;
  } else {
    const size_t bytes = scene == "short" ? kHalf : kBytes;
    offer(fresh.substr(0, bytes));
    reader.joinable() ? reader.join() : get(buffer);
    if (scene != "afterwards") cudaDeviceSynchronize();
    is_right = fresh.compare(0, bytes, buffer, bytes) == 0;
  }
  if (scene == "afterwards") is_right &= *start == 'x';  // AFTERWARDS
  cudaDeviceSynchronize();
  return is_right ? 0 : 3;
}
