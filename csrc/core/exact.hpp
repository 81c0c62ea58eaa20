// The distances that a search ranks by: the formula in double precision, rounded to float.
#pragma once

#include "cpu/kernels.hpp"

namespace sszsl {

struct ExactRows {
  const float* vectors;
  const double* squares;
  std::size_t dimensions;
  double eta;
};

// From one query, whose squared norm is `square`, to the listed rows. `dots` spares it their exact dot products.
void exact_distances(const Kernels& cpu, const ExactRows& table, const float* query, double square,
                     const std::uint32_t* rows, std::size_t count, float* out, const double* dots = nullptr);

}  // namespace sszsl
