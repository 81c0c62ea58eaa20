// Arithmetic on sizes.
#pragma once

#include <cstddef>
#include <numeric>

namespace sszsl {

constexpr std::size_t divide_up(std::size_t n, std::size_t step) { return (n + step - 1) / step; }
constexpr std::size_t round_up(std::size_t n, std::size_t step) { return divide_up(n, step) * step; }

// i x leap modulo `count` visits every chunk once, in a scattered order. Sorted data then shows good rows early, which
// tightens a search's limit.
constexpr std::size_t scattering_leap(std::size_t count) {
  std::size_t leap = count > 16 ? count * 618 / 1000 : 1;
  while (std::gcd(leap, count) > 1) ++leap;
  return leap;
}

}  // namespace sszsl
