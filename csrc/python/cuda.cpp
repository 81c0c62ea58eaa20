// The module sszsl._cuda.
#include "python/dlpack.hpp"

namespace sszsl::python {
namespace {

DeviceArray distances(const py::object& a, const py::object& b, double eta, int device, std::uintptr_t stream) {
  const gpu::Input left = input_of(a, "a"), right = input_of(b, "b");
  return {without_gil([&] { return gpu::ec_distance(left, right, eta, {device, stream}); }), left.rows, right.rows,
          false, device};
}

struct Searcher : gpu::Searcher {
  Searcher(const Index& index, int device_) : gpu::Searcher(index, device_), device(device_) {}
  int device;
};

std::pair<DeviceArray, DeviceArray> search(Searcher& searcher, const py::object& queries, std::size_t k,
                                           const OptionalArray& allow, const OptionalArray& candidates,
                                           std::uintptr_t stream) {
  const gpu::Input input = input_of(queries, "queries");
  const SearchOptions options = search_options(allow, candidates, 0);
  const gpu::Found found = without_gil([&] { return searcher.search(input, k, options, stream); });
  return {{found.distances, input.rows, found.columns, false, searcher.device},
          {found.ids, input.rows, found.columns, true, searcher.device}};
}

void translate_device_errors(std::exception_ptr thrown) {
  try {
    translate_errors(thrown);
  } catch (const gpu::Error& error) {
    py::set_error(error.out_of_memory ? PyExc_MemoryError : PyExc_RuntimeError, error.what());
  }
}

}  // namespace

PYBIND11_MODULE(_cuda, module) {
  py::module_::import("sszsl._core");
  find_main_thread();
  py::register_local_exception_translator(translate_device_errors);
  module.def("device_names", gpu::device_names);
  module.def("ec_distance", distances);
  py::class_<DeviceArray>(module, "Array")
      .def("to_numpy", &DeviceArray::to_numpy)
      .def("to_capsule", &DeviceArray::to_capsule)
      .def_readonly("device", &DeviceArray::device);
  py::class_<Searcher>(module, "Searcher")
      .def(py::init<const Index&, int>(), py::keep_alive<1, 2>())
      .def("search", search);
}

}  // namespace sszsl::python
