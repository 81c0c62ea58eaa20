// Runs under the sanitizers and under emulation, where the Python tests do not.
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <thread>

#include "core/threads.hpp"
#include "cpu/kernels.hpp"
#include "reference.hpp"
#include "store/image.hpp"

using namespace sszsl;
using std::size_t;

namespace {

SearchOptions on_threads(unsigned threads) {
  SearchOptions options;
  options.threads = threads;
  return options;
}

void search_and_distances_match_the_reference() {
  for (int kind = 0; kind < kKinds; ++kind) {
    for (const auto [n, d, m] : {std::array<size_t, 3>{1, 1, 1}, {33, 7, 5}, {1300, 65, 14}, {90, 1100, 27}}) {
      const Rows rows = make(kind, n, d), queries = make(kind, m, d);
      Index index(d);
      const auto ids = index.add(rows);
      for (const size_t k : {1, 40}) check_exact(index.search(queries, k, on_threads(3)), queries, rows, ids, k);
      std::vector<float> distances(m * n);
      ec_distance(queries, rows, distances.data());
      check_distances(distances, queries, rows);
    }
  }
}

void a_prefixed_index_is_exact_on_every_set_after_edits_and_mapping() {
  const Rows rows = make(kDecaying, 16500, 330), queries = make(kDecaying, 5, 330);
  Index built(330);
  built.add(rows);
  CHECK(built.remove(std::vector<std::int64_t>{5, 9000, 16499, -1}) == 3);
  const auto path = std::filesystem::temp_directory_path() / ("sszsl-test-" + std::to_string(getpid()));
  built.save(path, "note");
  std::string note;
  const Index mapped = Index::load(path, true, &note);
  std::filesystem::remove(path);
  CHECK(note == "note");
  const Results expected = built.search(queries, 10);
  check_exact(expected, queries, rows, built.ids(), 10);
  for (const std::string& name : instruction_sets()) {
    use_instruction_set(name.c_str());
    CHECK(mapped.search(queries, 10, on_threads(3)).ids == expected.ids);
  }
  use_instruction_set(nullptr);
}

void searches_run_beside_edits() {
  const Rows rows = make(kNoise, 3000, 64), queries = make(kNoise, 9, 64), far = make(kOneSign, 300, 64);
  Rows distant = far;
  for (float& value : distant.values) value += 50;
  Index index(64);
  index.add(rows);
  const Results expected = index.search(queries, 5);
  std::atomic<bool> done{false};
  std::vector<std::thread> readers;
  for (int i = 0; i < 3; ++i) {
    readers.emplace_back([&] {
      do CHECK(index.search(queries, 5, on_threads(2)).ids == expected.ids);
      while (!done);
    });
  }
  for (int i = 0; i < 30; ++i) CHECK(index.remove(index.add(distant)) == distant.count);
  done = true;
  for (std::thread& reader : readers) reader.join();
}

void a_search_can_be_cancelled() {
  const Rows rows = make(kNoise, 9000, 64), queries = make(kNoise, 300, 64);
  Index index(64);
  index.add(rows);
  SearchOptions options = on_threads(1);
  int calls = 0;
  options.cancelled = [&calls] { return ++calls == 3; };
  CHECK(throws<Cancelled>([&] { index.search(queries, 5, options); }) && calls == 3);
  options.threads = 4;
  options.cancelled = [] { return true; };
  CHECK(throws<Cancelled>([&] { index.search(queries, 5, options); }));
  CHECK(index.search({rows[7], 1, 64}, 1).ids[0] == 7);
}

// Checksums stop accidents. This forges them, as a hostile file would.
void a_forged_file_is_refused_or_searched_but_never_crashes() {
  const Rows rows = make(kNoise, 60, 20), queries = make(kNoise, 5, 20);
  Index index(20);
  index.add(rows);
  const std::string sound = index.to_bytes("note");
  std::minstd_rand random;
  size_t searched = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string bytes = sound;
    for (int i = 0; i < (round % 3 ? 40 : 1); ++i) {
      bytes[round % 3 ? 128 + random() % (bytes.size() - 136) : random() % 80] =
          static_cast<char>(i % 2 ? 0x7f : random());
    }
    std::memset(&bytes[120], 0, 8);
    const std::uint64_t header = checksum(&bytes[0], 128), body = checksum(&bytes[128], bytes.size() - 136);
    std::memcpy(&bytes[120], &header, 8);
    std::memcpy(&bytes[bytes.size() - 8], &body, 8);
    try {
      Index forged = Index::from_bytes(bytes);
      searched += forged.search(queries, 3).columns == 3;
      forged.add(rows, forged.ids(), true);
      forged.remove(index.ids());
    } catch (const FormatError&) {
    } catch (const std::invalid_argument&) {
    }
  }
  CHECK(searched > 100);
}

}  // namespace

int main() {
  for (const std::string& name : instruction_sets()) {
    use_instruction_set(name.c_str());
    search_and_distances_match_the_reference();
    std::printf("%s passed\n", name.c_str());
  }
  a_prefixed_index_is_exact_on_every_set_after_edits_and_mapping();
  searches_run_beside_edits();
  a_search_can_be_cancelled();
  a_forged_file_is_refused_or_searched_but_never_crashes();
  std::puts("all passed");
}
