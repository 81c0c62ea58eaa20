// The module sszsl._raster.
#include "sketch/raster.hpp"

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

PYBIND11_MODULE(_raster, module) {
  module.def("enlarge_above", [](const Array<std::uint8_t>& levels, float level, int width, int height) {
    Array<std::uint8_t> mask({height, width});
    sszsl::raster::enlarge_above(levels.data(), static_cast<int>(levels.shape(1)), static_cast<int>(levels.shape(0)),
                                 level, mask.mutable_data(), width, height);
    return mask;
  });
  module.def("centre_lines", [](const Array<std::uint8_t>& mask, bool solids) {
    const auto height = static_cast<int>(mask.shape(0)), width = static_cast<int>(mask.shape(1));
    std::vector<float> points;
    {
      py::gil_scoped_release unlocked;
      points = sszsl::raster::centre_lines(mask.data(), width, height, solids);
    }
    return Array<float>({points.size() / 2, std::size_t{2}}, points.data());
  });
  module.def("draw", [](const Array<float>& segments, int size, float pen) {
    Array<std::uint8_t> canvas({size, size});
    std::uint8_t* pixels = canvas.mutable_data();
    {
      py::gil_scoped_release unlocked;
      sszsl::raster::draw(segments.data(), static_cast<std::size_t>(segments.size()) / 4, pen, pixels, size);
    }
    return canvas;
  });
}
