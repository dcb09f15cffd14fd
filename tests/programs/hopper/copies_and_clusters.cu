// cp.async, mbarriers, bulk copies and clusters, used rightly. The output is an H200's.
// ptxemu: --check out-of-bounds,use-after-free,misaligned,uninitialized,barrier,race
#include "hopper.h"

constexpr int kWords = 1024;

// Odd and even lanes make different groups, and sources are cut short or ignored.
__global__ void groups(const uint32_t* in, uint32_t* out) {
  __shared__ __align__(16) uint32_t tile[64][16];
  const int t = threadIdx.x;
  uint32_t* mine = tile[t];
  copy_async(mine, in + 4 * t, t % 17);
  if (t % 2 != 0) commit_copies();
  PTX("{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.ca.shared.global.L2::128B [%0], [%1], 8, p; }"
      :
      : "r"(shared(mine + 4)), "l"(t % 3 != 0 ? in + 2 * t : nullptr), "r"(t % 3));
  commit_copies();
  PTX("cp.async.ca.shared::cta.global [%0], [%1], 4;" : : "r"(shared(mine + 6)), "l"(in + t));
  await_copies<1>();
  if (t % 2 != 0) out[8 * t + 7] = mine[0] + mine[3];
  PTX("cp.async.wait_all;" : :);
  for (int i = 0; i < 7; ++i) out[8 * t + i] = mine[i];
}

__global__ void counts(const uint32_t* /*in*/, uint32_t* out) {
  __shared__ uint64_t barrier;
  uint64_t token;
#define DO(text) PTX(text : "+l"(token) : "r"(shared(&barrier)), "l"(&barrier))
#define NOTE(text) PTX("{ .reg .pred p; " text " }" : "=r"(*out++) : "r"(shared(&barrier)), "l"(token))
#define NOTE_DONE() NOTE("mbarrier.test_wait.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;")
  token = 0;
  DO("mbarrier.init.b64 [%2], 7;");
  for (int phase = 0; phase < 3; ++phase) {
    DO("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 2;");
    NOTE("mbarrier.pending_count.b64 %0, %2;");
    DO("mbarrier.expect_tx.relaxed.cta.shared.b64 [%1], 48;");
    DO("mbarrier.arrive_drop.expect_tx.b64 %0, [%2], 16;");
    NOTE_DONE();
    for (int left = 4 - phase; left > 0; --left) DO("mbarrier.arrive.release.cta.b64 %0, [%2];");
    DO("mbarrier.complete_tx.shared.b64 [%1], 60;");
    NOTE_DONE();
    DO("mbarrier.complete_tx.b64 [%2], 4;");
    NOTE_DONE();
    NOTE("mbarrier.try_wait.shared.b64 p, [%1], %2, 100; selp.u32 %0, 1, 0, p;");
    NOTE("mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;");
  }
  DO("mbarrier.inval.shared.b64 [%1];");
}

// The last warp feeds the others through two stages: one by cp.async, and one in bulk.
__global__ void pipeline(const uint32_t* in, uint32_t* out) {
  __shared__ __align__(16) uint32_t stages[2][128];
  __shared__ uint64_t full[2], empty[2];
  const int t = threadIdx.x;
  if (t < 2) init(&full[t], t == 0 ? 32 : 1), init(&empty[t], 128);
  __syncthreads();
  uint32_t sum = 0;
  for (int tile = 0; tile < kWords / 128; ++tile) {
    const int stage = tile % 2;
    if (t < 128) {
      wait(&full[stage], tile / 2 % 2);
      sum = sum * 3 + stages[stage][127 - t];
      arrive(&empty[stage]);
      continue;
    }
    wait(&empty[stage], (tile / 2 + 1) % 2);
    if (stage == 0) {
      copy_async(&stages[0][t % 32 * 4], in + 128 * tile + t % 32 * 4);
      if (tile % 4 == 0) PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" : : "r"(shared(full)));
      if (tile % 4 != 0) PTX("cp.async.mbarrier.arrive.b64 [%0]; mbarrier.arrive.b64 _, [%0];" : : "l"(full));
    } else if (t == 128) {
      load_bulk(stages[1], in + 128 * tile, 512, &full[1]);
      arrive_expecting(&full[1], 512);
    }
    __syncwarp();
  }
  if (t < 128) out[t] = sum;
}

// The second warp hands values to the first, and the third has gone.
__global__ void named_barriers(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t box[32];
  const int t = threadIdx.x;
  for (int round = 0; t < 64 && round < 4; ++round) {
    if (t < 32) {
      PTX("bar.sync 1, 64;" : :);
      out[32 * round + t] = box[31 - t];
      PTX("bar.arrive 2, 64;" : :);
    } else {
      box[t - 32] = in[32 * round + t];
      PTX("bar.arrive 1, 64; bar.sync 2, 64;" : :);
    }
  }
}

__global__ void bulk_reductions(const uint32_t* in, uint32_t* out) {
  __shared__ __align__(16) uint32_t tile[64];
  for (int i = 0; i < kWords; ++i) out[i] = in[kWords - 1 - i];
  for (int i = 0; i < 64; ++i) tile[i] = in[i];
  fence_proxy();
#define REDUCE(name)                                                                 \
  PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group." name " [%0], [%1], 256;" \
      :                                                                              \
      : "l"(out), "r"(shared(tile)));                                                \
  out += 64
  REDUCE("add.f32");
  REDUCE("add.f64");
  REDUCE("add.noftz.f16");
  REDUCE("add.noftz.bf16");
  REDUCE("min.f16");
  REDUCE("max.bf16");
  REDUCE("add.s32");
  REDUCE("add.u64");
  REDUCE("min.s64");
  REDUCE("max.u32");
  REDUCE("inc.u32");
  REDUCE("dec.u32");
  REDUCE("and.b32");
  REDUCE("or.b64");
  REDUCE("xor.b32");
  store_bulk(out, tile, 256);  // and exits with no more than a commit
  PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" : :);
}

#define SPECIAL(name) PTX("mov.u32 %0, %%" name ";" : "=r"(*out++) :)

__global__ void __cluster_dims__(2, 2) peers(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t value, total;
  __shared__ uint32_t* published;
  const uint32_t rank = __clusterRelativeBlockRank();
  out += 32 * (blockIdx.y * gridDim.x + blockIdx.x);
  if (threadIdx.x == 0) value = in[blockIdx.y * gridDim.x + blockIdx.x], total = 0, published = &value;
  sync_cluster();
  if (threadIdx.x >= 40) return;
  atomicAdd(static_cast<uint32_t*>(__cluster_map_shared_rank(&total, threadIdx.x % 4)), threadIdx.x * rank);
  PTX("red.shared::cluster.add.u32 [%0], 1;" : : "r"(in_block(&total, 3)));
  PTX("barrier.cluster.arrive.release;" : :);
  if (threadIdx.x == 0) {
    SPECIAL("cluster_ctarank");
    SPECIAL("cluster_nctarank");
    SPECIAL("cluster_ctaid.x");
    SPECIAL("cluster_ctaid.y");
    SPECIAL("cluster_nctaid.y");
    SPECIAL("clusterid.x");
    SPECIAL("clusterid.y");
    SPECIAL("nclusterid.x");
    // A pointer that a peer made of its own variable means that variable here too.
    uint32_t* theirs = *static_cast<uint32_t**>(__cluster_map_shared_rank(&published, (rank + 1) % 4));
    *out++ = *theirs;
    *out++ = __cluster_query_shared_rank(theirs);
    *out++ = __isCtaShared(theirs) + 2 * __isClusterShared(theirs) + 4 * __isCtaShared(&value) +
             8 * __clusterDimIsSpecified();
    *out++ = __cluster_map_shared_rank(&value, rank) == &value;
    PTX("getctarank.shared::cluster.u32 %0, %1;" : "=r"(*out++) : "r"(shared(&value)));
    PTX("ld.shared::cluster.u32 %0, [%1];" : "=r"(*out++) : "r"(in_block(&value, 3 - rank)));
  }
  PTX("barrier.cluster.wait.acquire;" : :);
  if (threadIdx.x == 0) *out = total;
  sync_cluster();
}

__global__ void __cluster_dims__(4) copies_to_peers(const uint32_t* in, uint32_t* out) {
  __shared__ __align__(16) uint32_t own[8], got[48];
  __shared__ uint64_t barrier, done;
  const uint32_t rank = blockIdx.x % 4, next = (rank + 1) % 4;
  for (int i = 0; i < 48; ++i) got[i] = in[100 + i];
  for (int i = 0; i < 8; ++i) own[i] = in[8 * blockIdx.x + i];
  init(&barrier, 1);
  init(&done, 4);
  PTX("fence.mbarrier_init.release.cluster;" : :);
  sync_cluster();
  arrive_expecting(&barrier, 3 * 16 + 2 * 32 + 16 + 8 + 4 + 4);
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 16, "
      "[%2], %3;"
      :
      : "r"(shared(got + 4 * rank)), "l"(in + 4 * blockIdx.x), "r"(shared(&barrier)),
        "h"(uint16_t(15 ^ 1 << next)));
#define SEND(name, at, operands)                                                                     \
  PTX(name " [%0], " operands ", [%1];"                                                              \
      :                                                                                              \
      : "r"(in_block(got + at, next)), "r"(in_block(&barrier, next)), "r"(shared(own)), "r"(own[0]), \
        "r"(own[1]), "l"(uint64_t{own[2]} << 20))
#define TX ".mbarrier::complete_tx::bytes"
  SEND("cp.async.bulk.shared::cluster.shared::cta" TX, 16, "[%2], 32");
  SEND("cp.reduce.async.bulk.shared::cluster.shared::cta" TX ".min.s32", 24, "[%2], 32");
  SEND("st.async.weak.shared::cluster" TX ".v4.b32", 32, "{%3, %4, %4, %3}");
  SEND("red.async.relaxed.cluster.shared::cluster" TX ".add.u64", 36, "%5");
  SEND("red.async.relaxed.cluster.shared::cluster" TX ".xor.b32", 38, "%3");
  SEND("st.async.shared::cluster" TX ".u32", 39, "%4");
  wait(&barrier, 0);
  for (int i = 0; i < 48; ++i) out[48 * blockIdx.x + i] = got[i];
  for (int peer = 0; peer < 4; ++peer)
    PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" : : "r"(in_block(&done, peer)));
  wait(&done, 0);
}

int main() {
  const DeviceArray<uint32_t> in(Random().words(kWords));
  const auto run = [&](const char* name, auto* kernel, dim3 grid, int threads) {
    const DeviceArray<uint32_t> out(kWords, 0);
    kernel<<<grid, threads>>>(in, out);
    std::printf("%s: %016llx\n", name, Hash().add(out.read()).value);
  };
  run("groups", groups, 1, 64);
  run("counts", counts, 1, 1);
  run("pipeline", pipeline, 1, 160);
  run("named barriers", named_barriers, 1, 96);
  run("bulk reductions", bulk_reductions, 1, 1);
  run("peers", peers, dim3(6, 4), 96);
  run("copies to peers", copies_to_peers, 16, 1);
  return verdict(true);
}
