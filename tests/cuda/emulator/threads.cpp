// A block's threads, as fibres that switch only at barriers.
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "cuda_runtime.h"
#include "memory.hpp"

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {
namespace {

constexpr std::size_t kStackBytes = 64 << 10;

struct Barrier {
  unsigned arrived = 0, passed = 0;
};

// A fibre is started once, and then takes a thread of every block. The builtin jumps make no system call.
struct Fibre {
  std::vector<char> stack = std::vector<char>(kStackBytes);
  void* resume[5];
  const Barrier* awaited = nullptr;
  unsigned awaited_pass = 0;
  bool done = true;
};

struct Warp {
  Barrier barrier;
  Offer offers[2][32];  // A lane may offer again before the others have read.
};

std::vector<std::unique_ptr<Fibre>> fibres;
std::vector<Warp> warps;
Barrier block_barrier;
void* scheduler[5];
const std::function<void()>* body;

[[gnu::noipa]] void jump(void** to) { __builtin_longjmp(to, 1); }

[[gnu::noipa]] void switch_to(void** save, void** to) {
  if (!__builtin_setjmp(save)) jump(to);
}

void serve() {
  for (Fibre& self = *fibres.back();; self.done = true) {
    switch_to(self.resume, scheduler);
    (*body)();
  }
}

[[gnu::noipa]] void add_fibre() {
  Fibre& fibre = *fibres.emplace_back(std::make_unique<Fibre>());
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fibre.stack.data(), 0, kStackBytes};
  makecontext(&context, serve, 0);
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

void wait_at(Barrier& barrier, unsigned members) {
  Fibre& self = *fibres[threadIdx.x];
  self.awaited = &barrier;
  self.awaited_pass = barrier.passed;
  if (++barrier.arrived == members) barrier = {0, barrier.passed + 1};
  switch_to(self.resume, scheduler);
}

// Each warp runs as far ahead as it can, and the order flips from block to block, so a missing barrier shows.
void run_block(bool backward) {
  warps.assign(blockDim.x / 32, {});
  block_barrier = {};
  for (unsigned thread = 0; thread < blockDim.x; ++thread)
    fibres[thread]->done = false, fibres[thread]->awaited = nullptr;
  for (unsigned running = blockDim.x; running;) {
    bool any_moved = false;
    for (unsigned first = 0; first < blockDim.x; first += 32) {
      for (bool moved = true; moved; any_moved |= moved) {
        moved = false;
        for (unsigned i = first; i < first + 32; ++i) {
          threadIdx.x = backward ? blockDim.x - 1 - i : i;
          Fibre& fibre = *fibres[threadIdx.x];
          if (fibre.done || (fibre.awaited && fibre.awaited->passed == fibre.awaited_pass)) continue;
          switch_to(scheduler, fibre.resume);
          moved = true;
          running -= fibre.done;
        }
      }
    }
    if (!any_moved) std::fputs("Some threads wait at a barrier that others never reach.\n", stderr), std::abort();
  }
}

}  // namespace

const Offer* exchange(const void* value, std::size_t size) {
  Warp& warp = warps[threadIdx.x / 32];
  Offer* offers = warp.offers[warp.barrier.passed % 2];
  std::memcpy(&offers[threadIdx.x % 32], value, size);
  wait_at(warp.barrier, 32);
  return offers;
}

void run(dim3 grid, dim3 block, const std::function<void()>& kernel) {
  const DeviceAccess access;
  static unsigned blocks_run = 0;
  while (fibres.size() < block.x) add_fibre();
  body = &kernel, gridDim = grid, blockDim = block;
  for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) run_block(++blocks_run % 3 == 0);
}

}  // namespace emulator

void __syncthreads() { emulator::wait_at(emulator::block_barrier, blockDim.x); }
