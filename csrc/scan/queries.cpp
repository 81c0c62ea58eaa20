#include "scan/queries.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "core/threads.hpp"

namespace sszsl {

void Queries::prepare(const Kernels& cpu, const Store& store, Matrix all, std::size_t first, std::size_t last,
                      Level level) {
  const bool with_prefix = level == kPrefixCodes;
  const Coder& coder = store.coder;
  const std::size_t strides[2] = {round_up(coder.width(kPrefix), kOverrun), round_up(coder.width(kWhole), kOverrun)};
  queries_.resize(last - first);
  for (const Part part : {kPrefix, kWhole}) codes_[part].reserve(size() * strides[part], 0);

  const std::size_t batch = with_prefix ? Coder::kBatch : 1;  // One at a time stays in the first-level cache.
  for (std::size_t begin = 0; begin < size(); begin += batch) {
    const std::size_t count = std::min(batch, size() - begin);
    for (std::size_t i = begin; i < begin + count; ++i) {
      queries_[i].vector = all.row(first + i);
      queries_[i].square = cpu.exact_square(queries_[i].vector, all.columns);
      check_row("queries", first + i, queries_[i].square);
      queries_[i].float_probe = float_probe(all.columns, cpu.lanes, queries_[i].square, store.eta);
    }
    if (level > kWholeCodes) continue;
    Encoding found[2][Coder::kBatch];
    const auto output = [&](Part part) {
      return Coder::Output{codes_[part].data() + begin * strides[part], strides[part], found[part]};
    };
    coder.encode(cpu, {all.row(first + begin), count, all.columns}, true,
                 {with_prefix ? output(kPrefix) : Coder::Output{}, output(kWhole)});
    for (std::size_t i = 0; i < count; ++i) {
      Query& query = queries_[begin + i];

      for (const Part part : {kPrefix, kWhole}) {
        if (part == kPrefix && !with_prefix) continue;
        query.codes[part] = output(part).codes + i * strides[part];
        query.probes[part] = coder.probe(part, query.float_probe, found[part][i], found[kWhole][i]);
      }
    }
  }
}

}  // namespace sszsl
