#include "sketch/raster.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace sszsl::raster {
namespace {

// Guo and Hall's thinning rule (1989), for each of its two passes and each ring of 8 neighbours, clockwise from north.
constexpr std::array<std::array<bool, 256>, 2> removable_table() {
  std::array<std::array<bool, 256>, 2> table{};
  for (int pass = 0; pass < 2; ++pass) {
    for (int ring = 0; ring < 256; ++ring) {
      const auto at = [ring](int i) { return ((ring >> (i % 8)) & 1) != 0; };
      int crossings = 0, pairs_before = 0, pairs_after = 0;
      for (int i = 0; i < 8; i += 2) {
        crossings += !at(i) && (at(i + 1) || at(i + 2));
        pairs_before += at(i + 7) || at(i);
        pairs_after += at(i) || at(i + 1);
      }
      const int pairs = std::min(pairs_before, pairs_after), side = 4 * pass;
      const bool sheltered = (at(side) || at(side + 1) || !at(side + 3)) && at(side + 2);
      table[pass][ring] = crossings == 1 && pairs >= 2 && pairs <= 3 && !sheltered;
    }
  }
  return table;
}
constexpr auto kRemovable = removable_table();

constexpr double kWidestStroke = 0.1;  // of the drawing's extent; anything wider is a filled shape

}  // namespace

void enlarge_above(const std::uint8_t* levels, int width, int height, float level, std::uint8_t* mask, int new_width,
                   int new_height) {
  struct Tap {
    int first, second;
    float share;
  };
  const auto tap = [](int at, int from, int to) {
    const float place = std::clamp((at + 0.5f) * from / to - 0.5f, 0.0f, from - 1.0f);
    const int first = static_cast<int>(place);
    return Tap{first, std::min(first + 1, from - 1), place - first};
  };
  std::vector<float> wide(static_cast<std::size_t>(height) * new_width);
  std::vector<Tap> taps(new_width);
  for (int x = 0; x < new_width; ++x) taps[x] = tap(x, width, new_width);
  float* out = wide.data();
  for (const std::uint8_t* row = levels; row != levels + height * width; row += width) {
    for (const Tap& t : taps) *out++ = row[t.first] + t.share * (row[t.second] - row[t.first]);
  }
  for (int y = 0; y < new_height; ++y, mask += new_width) {
    const Tap t = tap(y, height, new_height);
    const float *above = &wide[t.first * new_width], *below = &wide[t.second * new_width];
    for (int x = 0; x < new_width; ++x) mask[x] = above[x] + t.share * (below[x] - above[x]) > level;
  }
}

std::vector<float> centre_lines(const std::uint8_t* mask, int width, int height, bool solids) {
  const int stride = width + 2;
  std::vector<std::uint8_t> grid(static_cast<std::size_t>(stride) * (height + 2));
  std::vector<int> ink, doomed;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      if (mask[y * width + x]) grid[ink.emplace_back((y + 1) * stride + x + 1)] = 1;
    }
  }
  if (ink.empty()) return {};

  // A stroke's area over its outline is half its width. Peeling a little more than that reaches every centre line,
  // at joints too, and only trims a filled shape.
  double outline = 0;
  for (const int p : ink) outline += !(grid[p - 1] & grid[p + 1] & grid[p - stride] & grid[p + stride]);
  const double half_width = std::min(ink.size() / outline, kWidestStroke / 2 * std::max(width, height));
  const int passes = 2 * static_cast<int>((solids ? 1.5 : 4) * half_width + 1.5);

  for (int pass = 0; pass < passes; ++pass) {
    doomed.resize(ink.size());
    std::size_t removed = 0, kept = 0;
    for (const int p : ink) {
      const std::uint8_t* g = &grid[p];
      const int ring = g[-stride] | g[1 - stride] << 1 | g[1] << 2 | g[stride + 1] << 3 | g[stride] << 4 |
                       g[stride - 1] << 5 | g[-1] << 6 | g[-stride - 1] << 7;
      const bool goes = kRemovable[pass % 2][ring];
      doomed[removed] = ink[kept] = p;
      removed += goes;
      kept += !goes;
    }
    for (std::size_t i = 0; i < removed; ++i) grid[doomed[i]] = 0;
    ink.resize(kept);
  }

  std::vector<float> points;
  points.reserve(2 * ink.size());
  for (const int p : ink) {
    points.push_back(static_cast<float>(p % stride - 1));
    points.push_back(static_cast<float>(p / stride - 1));
  }
  return points;
}

void draw(const float* segments, std::size_t count, float pen, std::uint8_t* canvas, int size) {
  std::fill_n(canvas, size * size, std::uint8_t{255});
  const float reach = pen / 2 + 0.5f, edge = static_cast<float>(size - 1);
  const auto pixel = [edge](float v) { return static_cast<int>(std::max(0.0f, std::min(v, edge))); };
  for (const float* s = segments; s != segments + 4 * count; s += 4) {
    const float dx = s[2] - s[0], dy = s[3] - s[1], inverse = 1 / std::max(dx * dx + dy * dy, 1e-12f);
    const int left = pixel(std::min(s[0], s[2]) - reach), right = pixel(std::max(s[0], s[2]) + reach);
    const int top = pixel(std::min(s[1], s[3]) - reach), bottom = pixel(std::max(s[1], s[3]) + reach);
    for (int y = top; y <= bottom; ++y) {
      for (int x = left; x <= right; ++x) {
        const float px = static_cast<float>(x) + 0.5f - s[0], py = static_cast<float>(y) + 0.5f - s[1];
        const float along = std::clamp((px * dx + py * dy) * inverse, 0.0f, 1.0f);
        const float ox = px - along * dx, oy = py - along * dy, squared = ox * ox + oy * oy;
        if (!(squared < reach * reach)) continue;
        const float cover = std::min(reach - std::sqrt(squared), 1.0f);
        std::uint8_t& value = canvas[y * size + x];
        value = std::min(value, static_cast<std::uint8_t>(255.5f - 255 * cover));
      }
    }
  }
}

}  // namespace sszsl::raster
