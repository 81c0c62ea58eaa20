// Between Python's objects and errors and the library's.
#pragma once

#include <pthread.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <cstring>
#include <filesystem>

#include "sszsl/sszsl.hpp"

namespace sszsl::python {

namespace py = pybind11;
using OptionalArray = std::optional<py::array>;

// Arguments arrive as C-ordered arrays of the right type: sszsl/search/arrays.py sees to that.
template <class T>
Table<T> table_of(const py::array& array) {
  if (!py::array_t<T, py::array::c_style>::check_(array) || array.ndim() < 1 || array.ndim() > 2) {
    throw py::type_error("The array has the wrong type, order or rank.");
  }
  const auto extent = [&](py::ssize_t axis) { return static_cast<std::size_t>(array.shape(axis)); };
  return {static_cast<const T*>(array.data()), array.ndim() == 2 ? extent(0) : 1, extent(array.ndim() - 1)};
}

inline Ids ids_of(const py::array& array) {
  const auto table = table_of<std::int64_t>(array);
  return {table.data, table.rows * table.columns};
}

inline std::optional<Ids> ids_of(const OptionalArray& array) {
  return array ? std::optional(ids_of(*array)) : std::nullopt;
}

template <class T>
py::array_t<T> array_of(const std::vector<T>& values, py::array::ShapeContainer shape) {
  py::array_t<T> array(std::move(shape));
  if (!values.empty()) std::memcpy(array.mutable_data(), values.data(), values.size() * sizeof(T));
  return array;
}

// Every call that takes an index's lock goes through here, since its holder may be waiting for the GIL.
template <class Call>
auto without_gil(Call call) {
  const py::gil_scoped_release released;
  return call();
}

inline unsigned long main_thread;

inline void find_main_thread() {
  main_thread = py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
}

// Lets Python's signal handlers run during a long call. One that raises, as Ctrl-C's does, cancels it.
inline std::function<bool()> signal_check() {
  using Clock = std::chrono::steady_clock;
  return [due = Clock::time_point()]() mutable {
    const Clock::time_point now = Clock::now();
    if (now < due || std::exchange(due, now + std::chrono::milliseconds(50)) == Clock::time_point()) return false;
    if (PyThread_get_thread_ident() != main_thread) return false;  // Handlers run on no other.
    const py::gil_scoped_acquire held;
    return PyErr_CheckSignals() != 0;
  };
}

inline SearchOptions search_options(const OptionalArray& allow, const OptionalArray& candidates, unsigned threads) {
  return {{threads, signal_check()},
          ids_of(allow),
          candidates ? std::optional(table_of<std::int64_t>(*candidates)) : std::nullopt};
}

inline py::object text_of(const char* bytes) {
  return py::reinterpret_steal<py::object>(PyUnicode_DecodeFSDefault(bytes));
}

inline void translate_errors(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Cancelled&) {  // The signal handler's exception is set already.
  } catch (const FormatError& error) {
    py::set_error(PyExc_ValueError, text_of(error.what()));
  } catch (const std::out_of_range& error) {
    py::set_error(PyExc_KeyError, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    py::set_error(PyExc_OSError,
                  py::make_tuple(error.code().value(), error.code().message(), text_of(error.path1().c_str())));
  }
}

}  // namespace sszsl::python
