// The directions in which a sample varies most.
#pragma once

#include <cstddef>
#include <vector>

namespace sszsl {

struct Axes {
  std::vector<float> rows;  // at right angles, and a hair under unit length; zero where the sample has no more
  std::vector<double> energy;  // the share of the variance on each axis and those before it
};

// `sample` holds centred rows. `count` is a multiple of 4.
Axes principal_axes(std::vector<float> sample, std::size_t dimensions, std::size_t count, unsigned threads);

}  // namespace sszsl
