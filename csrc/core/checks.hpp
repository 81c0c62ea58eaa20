// Refusals that every entry point words alike.
#pragma once

#include <string>

#include "core/formula.hpp"
#include "sszsl/sszsl.hpp"

namespace sszsl {

inline void check_eta(double eta) {
  if (!(eta >= 0 && eta <= 1))
    throw std::invalid_argument("eta is " + std::to_string(eta) + ", but must be from 0 to 1.");
}

inline void check_dimensions(std::size_t dimensions) {
  if (dimensions && dimensions <= kMaxDimensions) return;
  throw std::invalid_argument("vectors have " + std::to_string(dimensions) + " dimensions, but must have from 1 to " +
                              std::to_string(kMaxDimensions) + ".");
}

inline void check_width(const char* name, std::size_t columns, std::size_t dimensions) {
  if (columns == dimensions) return;
  throw std::invalid_argument(std::string(name) + " have " + std::to_string(columns) +
                              " dimensions, but the index holds " + std::to_string(dimensions) + ".");
}

inline void check_pair(std::size_t a_columns, std::size_t b_columns) {
  if (a_columns == b_columns) return check_dimensions(a_columns);
  throw std::invalid_argument("a has " + std::to_string(a_columns) + " dimensions, but b has " +
                              std::to_string(b_columns) + ".");
}

inline void check_candidates(std::size_t rows, std::size_t queries) {
  if (rows == queries) return;
  throw std::invalid_argument("There are " + std::to_string(rows) + " rows of candidates for " +
                              std::to_string(queries) + " queries.");
}

// `square` is the row's squared norm.
inline void check_row(const char* name, std::size_t row, double square) {
  if (square <= kLargestSquare) return;
  throw std::invalid_argument("row " + std::to_string(row) + " of " + name +
                              (square < kInfinity ? " is too large: its norm is over 4e18, so distances would overflow."
                               : square > 0       ? " holds infinity, or a value too large for float32."
                                                  : " holds NaN."));
}

}  // namespace sszsl
