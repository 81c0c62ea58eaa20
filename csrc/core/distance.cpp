// All-pairs distances, in single precision for the pairs that it serves, and in double for the rest.
#include <algorithm>
#include <cstring>

#include "core/buffer.hpp"
#include "core/checks.hpp"
#include "core/exact.hpp"
#include "core/threads.hpp"

namespace sszsl {
namespace {

using std::size_t;

constexpr size_t kBlockRows = 256, kBlockQueries = 48, kQueriesToPack = 64;
constexpr size_t kBlockBytes = 256 << 10;  // of rows, which stay in the second-level cache while all queries pass

// The smaller matrix gives the queries. The larger is read once, block by block.
struct Job {
  const Kernels& cpu;
  Matrix queries, rows;
  float* out;
  size_t query_pitch, row_pitch;
  double eta;
  std::vector<Norm<float>> query_norms;
  // Where many queries meet each row, both are first copied to rows that start on a cache line, and that do not all
  // compete for the same sets of the cache.
  size_t packed_stride = 0;
  Buffer packed_queries{};
};

struct Block {
  alignas(64) float squares[kBlockRows], inverses[kBlockRows], distances[kBlockRows];
  alignas(64) float dots[kBlockQueries][kBlockRows], gaps[kBlockQueries][kBlockRows];
  double exact_squares[kBlockRows];
  bool has_exact_squares;
};

void pack(Matrix from, size_t stride, char* to) {
  for (size_t i = 0; i < from.rows; ++i) std::memcpy(to + i * stride, from.row(i), from.columns * sizeof(float));
}

// Far below the limit, a square in single precision shows that its row is sound.
bool plainly_sound(float square) { return square < kLargestSquare / 2; }

void check_matrix(const Kernels& cpu, const char* name, Matrix matrix) {
  for (size_t i = 0; i < matrix.rows; ++i) check_row(name, i, cpu.exact_square(matrix.row(i), matrix.columns));
}

// Returns whether all rows are plainly sound.
bool measure_queries(Job& job, size_t first, size_t count) {
  alignas(64) float squares[kBlockQueries] = {}, inverses[kBlockQueries], unused[kBlockQueries];
  const Matrix& m = job.queries;
  const void* any = m.row(first);
  job.cpu.dots({&any, 1, any, m.columns * 4, nullptr, count, m.columns, unused, kBlockQueries, false, squares});
  job.cpu.invert(squares, count, inverses);
  if (const size_t stride = job.packed_stride)
    pack({m.row(first), count, m.columns}, stride, job.packed_queries.data() + first * stride);
  for (size_t i = 0; i < count; ++i) job.query_norms[first + i] = {squares[i], inverses[i]};
  return std::all_of(squares, squares + count, plainly_sound);
}

void settle_exactly(const Job& job, Block& block, Matrix rows, const float* query) {
  for (size_t i = 0; !block.has_exact_squares && i < rows.rows; ++i) {
    block.exact_squares[i] = job.cpu.exact_square(rows.row(i), rows.columns);
  }
  block.has_exact_squares = true;
  std::uint32_t unsettled[kBlockRows];
  float exact[kBlockRows];
  size_t count = 0;
  for (std::uint32_t i = 0; i < rows.rows; ++i) {
    if (block.distances[i] < 0) unsettled[count++] = i;
  }
  const ExactRows table{rows.data, block.exact_squares, rows.columns, job.eta};
  exact_distances(job.cpu, table, query, job.cpu.exact_square(query, rows.columns), unsettled, count, exact);
  for (size_t i = 0; i < count; ++i) block.distances[unsettled[i]] = exact[i];
}

// Returns whether all rows are plainly sound.
bool fill(const Job& job, Block& block, size_t first_row, size_t count, size_t first_query, size_t last_query) {
  const Matrix rows{job.rows.row(first_row), count, job.rows.columns};
  block.has_exact_squares = false;
  const size_t stride = job.packed_stride ? job.packed_stride : rows.columns * sizeof(float);
  const void* table = rows.data;
  const auto* query_table =
      job.packed_stride ? job.packed_queries.data() : reinterpret_cast<const char*>(job.queries.data);
  if (job.packed_stride) {
    thread_local Buffer packed_rows;
    packed_rows.reserve(count * stride, 0);
    pack(rows, stride, packed_rows.data());
    table = packed_rows.data();
  }
  for (size_t first = first_query; first < last_query; first += kBlockQueries) {
    const size_t size = std::min(kBlockQueries, last_query - first);
    const void* queries[kBlockQueries];
    for (size_t q = 0; q < size; ++q) queries[q] = query_table + (first + q) * stride;
    Product product{queries, size,         table,      stride,     nullptr,
                    count,   rows.columns, block.dots, kBlockRows, job.packed_stride != 0};
    if (first == first_query) product.squares = block.squares;
    job.cpu.dots(product);
    if (product.squares) job.cpu.invert(block.squares, count, block.inverses);

    const auto finish = [&](size_t q, const float* gaps) {
      return job.cpu.finish({block.dots[q],
                             gaps,
                             {block.squares, block.inverses},
                             count,
                             job.query_norms[first + q],
                             static_cast<float>(job.eta),
                             block.distances});
    };
    const auto write = [&](size_t q) {
      float* out = job.out + (first + q) * job.query_pitch + first_row * job.row_pitch;
      if (job.row_pitch == 1) return void(std::memcpy(out, block.distances, count * sizeof(float)));
      for (size_t i = 0; i < count; ++i) out[i * job.row_pitch] = block.distances[i];
    };

    // Near pairs need their gaps summed directly: one by one if they are few, or else for whole queries at once.
    size_t crowded[kBlockQueries], crowd = 0;
    const auto conclude = [&](size_t q, const float* gaps) {
      if (finish(q, gaps)) settle_exactly(job, block, rows, job.queries.row(first + q));
      write(q);
    };
    for (size_t q = 0; q < size; ++q) {
      const size_t unsettled = finish(q, nullptr);
      if (!unsettled) {
        write(q);
      } else if (unsettled > count / 4) {
        queries[crowd] = queries[q];
        crowded[crowd++] = q;
      } else {
        std::uint32_t near[kBlockRows];
        size_t found = 0;
        for (std::uint32_t i = 0; i < count; ++i) {
          if (block.distances[i] < 0) near[found++] = i;
        }
        job.cpu.gaps({&queries[q], 1, table, stride, near, found, rows.columns, block.gaps[0], kBlockRows, true});
        for (size_t i = 0; i < found; ++i) block.gaps[1][near[i]] = block.gaps[0][i];
        conclude(q, block.gaps[1]);
      }
    }
    job.cpu.gaps({queries, crowd, table, stride, nullptr, count, rows.columns, block.gaps, kBlockRows, true});
    for (size_t i = 0; i < crowd; ++i) conclude(crowded[i], block.gaps[i]);
  }
  return std::all_of(block.squares, block.squares + count, plainly_sound);
}

}  // namespace

void ec_distance(Matrix a, Matrix b, float* out, double eta, const Options& options) {
  check_eta(eta);
  check_pair(a.columns, b.columns);
  const Kernels& cpu = kernels();
  std::atomic<bool> sound{a.rows && b.rows};
  if (sound) {
    Job job = a.rows <= b.rows ? Job{cpu, a, b, out, b.rows, 1, eta, {}} : Job{cpu, b, a, out, 1, b.rows, eta, {}};
    const size_t queries = job.queries.rows, rows = job.rows.rows;
    const double vectors = static_cast<double>(a.columns) / static_cast<double>(cpu.lanes);
    Team team(options.threads, static_cast<double>(rows * (queries + 4)) * (vectors / 2 + 2), &options.cancelled);

    job.query_norms.resize(queries);
    if (queries >= kQueriesToPack) {
      job.packed_stride = (divide_up(a.columns, 16) | 1) * 64;
      job.packed_queries.reserve(queries * job.packed_stride, 0);
    }
    team.run(divide_up(queries, kBlockQueries), [&](size_t task, unsigned) {
      const size_t first = task * kBlockQueries;
      if (!measure_queries(job, first, std::min(kBlockQueries, queries - first))) sound = false;
    });

    const size_t most = std::clamp(kBlockBytes / (a.columns * 4) / 16 * 16, size_t{16}, kBlockRows);
    const size_t step = round_up(divide_up(rows, round_up(divide_up(rows, most), team.size())), 4);
    const size_t blocks = divide_up(rows, step), span = 20 * kBlockQueries, spans = divide_up(queries, span);
    team.run(blocks * spans, [&](size_t task, unsigned) {
      thread_local const Buffer scratch(sizeof(Block));
      const size_t row = task % blocks * step, query = task / blocks * span;
      const size_t count = std::min(step, rows - row), last = std::min(query + span, queries);
      if (!fill(job, *scratch.data<Block>(), row, count, query, last)) sound = false;
    });
  }
  if (sound) return;
  check_matrix(cpu, "a", a);
  check_matrix(cpu, "b", b);
}

}  // namespace sszsl
