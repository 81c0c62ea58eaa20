#include "scan/refine.hpp"

#include <cmath>

#include "core/numbers.hpp"

namespace sszsl {

std::size_t refine(const Kernels& cpu, const Store& store, const Query& query, float limit, std::uint32_t* rows,
                   std::size_t count) {
  Probe probe = query.probes[kWhole];
  const Rounded<float> coarse = probe.rounded;
  if (coarse.scale == 0) return count;
  const Codes& table = store.codes[kWhole];
  const std::size_t width = table.bytes.stride;
  thread_local Buffer fine_codes;
  fine_codes.reserve(round_up(width, kOverrun), 0);
  const Encoding fine =
      store.coder.encode_residue(cpu, query.vector, query.codes[kWhole], coarse.scale, fine_codes.data());

  std::int32_t sums[2][kMostToRefine];
  const void* codes[] = {query.codes[kWhole], fine_codes.data()};
  store.verify_listed(table.bytes, rows, count);
  cpu.code_dots({codes, 2, table.bytes.at(0), width, rows, count, width, sums, kMostToRefine});

  // Each rounding leaves a residue at right angles to its codes, so the two lengths add in squares.
  const auto length = static_cast<float>(
      std::sqrt(double{coarse.length} * coarse.length + double{fine.rounded.length} * fine.rounded.length));
  probe.rounded = {coarse.scale, length, fine.rounded.error};
  probe.relative *= 2;
  const float ratio = fine.rounded.scale / coarse.scale;
  const Rounded<const float*> terms = table.terms(0);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t row = rows[kept] = rows[i];
    const float dot =
        static_cast<float>(sums[0][i] - probe.offset) + ratio * static_cast<float>(sums[1][i] - fine.offset);
    const Norm<float> norm{*store.squares.at<float>(row), *store.inverses.at<float>(row)};
    kept += !(low_from_codes(dot, {terms.scale[row], terms.length[row], terms.error[row]}, norm, probe) > limit);
  }
  return kept;
}

}  // namespace sszsl
