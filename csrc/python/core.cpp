// The module sszsl._core.
#include "cpu/kernels.hpp"
#include "python/convert.hpp"
#include "store/files.hpp"

namespace sszsl::python {
namespace {

py::array distances(const py::array& a, const py::array& b, double eta, unsigned threads) {
  const Matrix left = table_of<float>(a), right = table_of<float>(b);
  py::array_t<float> result({left.rows, right.rows});
  float* out = result.mutable_data();
  without_gil([&] { ec_distance(left, right, out, eta, {threads, signal_check()}); });
  return result;
}

py::tuple search(const Index& index, const py::array& queries, std::size_t k, const OptionalArray& allow,
                 const OptionalArray& candidates, unsigned threads) {
  const Matrix matrix = table_of<float>(queries);
  const SearchOptions options = search_options(allow, candidates, threads);
  const Results found = without_gil([&] { return index.search(matrix, k, options); });
  return py::make_tuple(array_of(found.distances, {matrix.rows, found.columns}),
                        array_of(found.ids, {matrix.rows, found.columns}));
}

py::array add(Index& index, const py::array& vectors, const OptionalArray& ids, bool replace, unsigned threads) {
  const Matrix matrix = table_of<float>(vectors);
  const auto added = without_gil([&, given = ids_of(ids)] { return index.add(matrix, given, replace, threads); });
  return array_of(added, {added.size()});
}

std::size_t remove(Index& index, const py::array& ids) {
  return without_gil([&, doomed = ids_of(ids)] { return index.remove(doomed); });
}

py::array get(const Index& index, const py::array& ids) {
  const Ids wanted = ids_of(ids);
  py::array_t<float> rows({wanted.size, index.dimensions()});
  without_gil([&, out = rows.mutable_data()] { index.get(wanted, out); });
  return rows;
}

py::array all_ids(const Index& index) {
  const auto ids = without_gil([&] { return index.ids(); });
  return array_of(ids, {ids.size()});
}

py::bytes to_bytes(const Index& index, std::string_view attachment) {
  return without_gil([&] { return index.to_bytes(attachment); });
}

template <class Open>
py::tuple with_attachment(Open open) {
  std::string attachment;
  Index index = without_gil([&] { return open(&attachment); });
  return py::make_tuple(std::move(index), py::bytes(attachment));
}

py::tuple load(const std::string& path, bool map) {
  return with_attachment([&](std::string* attachment) { return Index::load(path, map, attachment); });
}

py::tuple from_bytes(std::string_view bytes) {
  return with_attachment([&](std::string* attachment) { return Index::from_bytes(bytes, attachment); });
}

void write_file(const std::string& path, std::string_view bytes) {
  without_gil([&] { replace_file(path, [&](const Sink& sink) { sink(bytes); }); });
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  find_main_thread();
  py::register_local_exception_translator(translate_errors);
  module.attr("version") = SSZSL_VERSION;
  module.def("instruction_set", instruction_set);
  module.def("instruction_sets", instruction_sets);
  module.def("use_instruction_set", use_instruction_set);
  module.def("default_threads", default_threads);
  module.def("ec_distance", distances);
  module.def("replace_file", write_file);
  module.def("load", load);
  module.def("from_bytes", from_bytes);
  py::class_<Index>(module, "Index")
      .def(py::init<std::size_t, double>())
      .def("__len__", &Index::size)
      .def_property_readonly("dimensions", &Index::dimensions)
      .def_property_readonly("eta", &Index::eta)
      .def("search", search)
      .def("add", add)
      .def("remove", remove)
      .def("get", get)
      .def("ids", all_ids)
      .def("save", &Index::save, py::call_guard<py::gil_scoped_release>())
      .def("to_bytes", to_bytes);
}

}  // namespace sszsl::python
