// The two pixel loops of the sketch normaliser.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sszsl::raster {

// Marks where a picture, enlarged bilinearly, exceeds `level`. It is several times as fast as Pillow's general resize.
void enlarge_above(const std::uint8_t* levels, int width, int height, float level, std::uint8_t* mask, int new_width,
                   int new_height);

// Thins the strokes of a mask (non-zero is ink) to their centre lines, and returns x, y for each pixel that is left.
// With `solids`, areas much wider than the typical stroke stay solid.
std::vector<float> centre_lines(const std::uint8_t* mask, int width, int height, bool solids);

// Draws anti-aliased black lines with a round pen. `segments` holds x0, y0, x1, y1 for each line, in pixels.
void draw(const float* segments, std::size_t count, float pen, std::uint8_t* canvas, int size);

}  // namespace sszsl::raster
