// Arrays on a GPU, in and out through DLPack's "dltensor" capsule.
#pragma once

#include "cuda/gpu.hpp"
#include "python/convert.hpp"

namespace sszsl::python {

// The layout of DLManagedTensor.
struct Tensor {
  enum : std::int32_t { kCuda = 2 };
  enum : std::uint8_t { kInt = 0, kFloat = 2, kBfloat = 4 };

  void* data;
  std::int32_t device_type, device, rank;
  std::uint8_t code, bits;
  std::uint16_t lanes;
  std::int64_t *shape, *strides;
  std::uint64_t byte_offset;
  void* context;
  void (*deleter)(Tensor*);
};
constexpr const char* kCapsuleName = "dltensor";

// A NumPy array or a capsule. The capsule is only borrowed, so it must outlive the input, and frees its own tensor.
inline gpu::Input input_of(const py::object& source, const char* name) {
  if (!py::isinstance<py::capsule>(source)) {
    const Matrix matrix = table_of<float>(source);
    return {matrix.data, matrix.rows, matrix.columns};
  }
  const auto* t = static_cast<const Tensor*>(PyCapsule_GetPointer(source.ptr(), kCapsuleName));
  if (!t) throw py::error_already_set();
  if (t->rank != 1 && t->rank != 2) throw py::value_error(std::string(name) + " must have shape (n, d) or (d,).");
  const bool brain = t->code == Tensor::kBfloat && t->bits == 16,
             ieee = t->code == Tensor::kFloat && t->bits >= 16 && t->bits <= 64;
  if (t->lanes != 1 || !(brain || ieee))
    throw py::type_error(std::string(name) + " on a GPU must be floats of 16, 32 or 64 bits.");
  using gpu::Number;
  const std::int64_t columns = t->shape[t->rank - 1];
  return {static_cast<const char*>(t->data) + t->byte_offset,
          static_cast<std::size_t>(t->rank == 2 ? t->shape[0] : 1),
          static_cast<std::size_t>(columns),
          true,
          brain           ? Number::kBfloat16
          : t->bits == 16 ? Number::kFloat16
          : t->bits == 32 ? Number::kFloat32
                          : Number::kFloat64,
          t->strides ? t->strides[0] : columns,
          t->strides ? t->strides[t->rank - 1] : 1};
}

// A finished result: a matrix of float32 or of int64.
struct DeviceArray {
  std::shared_ptr<void> memory;
  std::size_t rows, columns;
  bool ids;
  int device;

  py::array to_numpy() const {
    py::array array(ids ? py::dtype::of<std::int64_t>() : py::dtype::of<float>(), {rows, columns});
    without_gil(
        [&, to = array.mutable_data(), bytes = array.nbytes()] { gpu::copy_to_host(to, memory.get(), bytes, device); });
    return array;
  }

  py::capsule to_capsule() const {
    struct Export {
      Tensor tensor;
      std::shared_ptr<void> memory;
      std::int64_t shape[2], strides[2];
    };
    const auto n = static_cast<std::int64_t>(rows), m = static_cast<std::int64_t>(columns);
    auto out = std::make_unique<Export>(Export{{}, memory, {n, m}, {m, 1}});
    out->tensor = {memory.get(),
                   Tensor::kCuda,
                   device,
                   2,
                   ids ? Tensor::kInt : Tensor::kFloat,
                   std::uint8_t(ids ? 64 : 32),
                   1,
                   out->shape,
                   out->strides,
                   0,
                   out.get(),
                   [](Tensor* t) { std::default_delete<Export>()(static_cast<Export*>(t->context)); }};
    // A consumer renames the capsule, and then calls the deleter itself.
    const py::capsule capsule(
        &out->tensor, kCapsuleName, +[](PyObject* self) {
          if (!PyCapsule_IsValid(self, kCapsuleName)) return;
          auto* tensor = static_cast<Tensor*>(PyCapsule_GetPointer(self, kCapsuleName));
          tensor->deleter(tensor);
        });
    out.release();
    return capsule;
  }
};

}  // namespace sszsl::python
