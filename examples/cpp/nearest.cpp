// Indexes 100,000 vectors, searches them against a deadline, and prints the time.
#include <chrono>
#include <cstdio>
#include <random>
#include <sszsl/sszsl.hpp>

int main() {
  constexpr std::size_t kRows = 100000, kDimensions = 384, kWanted = 42;
  std::vector<float> vectors(kRows * kDimensions);
  std::minstd_rand random;
  for (float& value : vectors) value = std::uniform_real_distribution<float>(-1, 1)(random);

  sszsl::Index index(kDimensions);
  index.add({vectors.data(), kRows, kDimensions});

  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  sszsl::SearchOptions options;
  options.cancelled = [start] { return Clock::now() - start > std::chrono::seconds(30); };
  try {
    const sszsl::Results found = index.search({&vectors[kWanted * kDimensions], 1, kDimensions}, 3, options);
    std::printf("%.2f ms on %s\n", std::chrono::duration<double, std::milli>(Clock::now() - start).count(),
                sszsl::instruction_set());
    for (std::size_t i = 0; i < found.columns; ++i) {
      std::printf("id %lld at %.1f\n", static_cast<long long>(found.ids[i]), found.distances[i]);
    }
    return found.ids[0] == kWanted ? 0 : 1;
  } catch (const sszsl::Cancelled&) {
    std::puts("The deadline passed.");
    return 1;
  }
}
