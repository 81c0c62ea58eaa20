// A second look at the rows that a query's codes could not rule out.
#pragma once

#include "scan/queries.hpp"

namespace sszsl {

constexpr std::size_t kMostToRefine = 256;

// Encodes what rounding left out of the query, which leaves only the rows' own error in the bound. That reads a quarter
// of the bytes that evaluating a row does. Keeps the rows that may still be within `limit`, and returns how many.
std::size_t refine(const Kernels& cpu, const Store& store, const Query& query, float limit, std::uint32_t* rows,
                   std::size_t count);

}  // namespace sszsl
