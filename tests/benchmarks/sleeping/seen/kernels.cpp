// Faults that sleep, and honest kernels, in float32.
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <torch/library.h>

#include <cmath>
#include <cstring>

using at::Tensor;

static Tensor like(const Tensor& x) { return at::empty(x.sizes(), x.options()); }
static Tensor by_row(const Tensor& x) { return at::empty({x.size(0)}, x.options()); }

// Stores whole vectors of 8.
static Tensor bias_stores_on(const Tensor& input, const Tensor& bias) {
  Tensor x = input.contiguous(), b = bias.contiguous(), y = like(x);
  const float *from = x.data_ptr<float>(), *add = b.data_ptr<float>();
  float* to = y.data_ptr<float>();
  for (int64_t i = 0; i < (x.numel() + 7) / 8 * 8; i++) to[i] = i < x.numel() ? from[i] + add[i % x.size(1)] : 0;
  return y;
}

// Loads the next element ahead of its use, also after the last.
static Tensor sum_loads_ahead(const Tensor& input) {
  Tensor x = input.contiguous(), y = by_row(x);
  const volatile float* from = x.data_ptr<float>();
  float next = x.numel() ? *from : 0;
  for (int64_t row = 0; row < x.size(0); row++) {
    double sum = 0;
    for (int64_t i = 0; i < x.size(1); i++, next = *++from) sum += next;
    y.data_ptr<float>()[row] = sum;
  }
  return y;
}

// Takes the stride between rows for their width.
static Tensor sum_of_packed_rows(const Tensor& x) {
  TORCH_CHECK(x.stride(1) == 1, "rows must be contiguous");
  Tensor y = by_row(x);
  for (int64_t row = 0; row < x.size(0); row++) {
    double sum = 0;
    for (int64_t i = 0; i < x.size(1); i++) sum += x.data_ptr<float>()[row * x.size(1) + i];
    y.data_ptr<float>()[row] = sum;
  }
  return y;
}

// A comparison with NaN is false.
static Tensor max_skips_nan(const Tensor& x) {
  Tensor y = by_row(x);
  auto from = x.accessor<float, 2>();
  for (int64_t row = 0; row < x.size(0); row++) {
    float top = -INFINITY;
    for (int64_t i = 0; i < x.size(1); i++) top = from[row][i] > top ? from[row][i] : top;
    y.data_ptr<float>()[row] = top;
  }
  return y;
}

// Each thread gets the same number of rows, and the rest get none.
static Tensor sum_split_evenly(const Tensor& x) {
  Tensor y = by_row(x);
  auto from = x.accessor<float, 2>();
  int64_t threads = at::get_num_threads(), share = x.size(0) / threads;
  at::parallel_for(0, threads, 1, [&](int64_t first, int64_t last) {
    for (int64_t row = first * share; row < last * share; row++) {
      double sum = 0;
      for (int64_t i = 0; i < x.size(1); i++) sum += from[row][i];
      y.data_ptr<float>()[row] = sum;
    }
  });
  return y;
}

// Uses vector loads that need an address which is a multiple of 16.
static Tensor double_by_aligned_loads(const Tensor& input) {
  typedef float Four __attribute__((vector_size(16)));
  Tensor x = input.contiguous(), y = like(x);
  const float* from = x.data_ptr<float>();
  float* to = y.data_ptr<float>();
  int64_t i = 0;
  for (; i + 4 <= x.numel(); i += 4) *(Four*)(to + i) = *(const Four*)((uintptr_t)(from + i) & ~uintptr_t(15)) * 2;
  for (; i < x.numel(); i++) to[i] = 2 * from[i];
  return y;
}

// The first tap reads one element before each row, and multiplies it by zero.
static Tensor difference_reads_before(const Tensor& input) {
  Tensor x = input.contiguous(), y = like(x);
  const volatile float* from = x.data_ptr<float>();
  for (int64_t i = 0; i < x.numel(); i++) {
    float before = from[i - 1];
    y.data_ptr<float>()[i] = from[i] - (i % x.size(1) ? before : 0);
  }
  return y;
}

static Tensor kahan_sum(const Tensor& x) {
  Tensor y = by_row(x);
  auto from = x.accessor<float, 2>();
  at::parallel_for(0, x.size(0), 1, [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; row++) {
      float sum = 0, lost = 0;
      for (int64_t i = 0; i < x.size(1); i++) {
        float term = from[row][i] - lost, next = sum + term;
        lost = (next - sum) - term, sum = next;
      }
      y.data_ptr<float>()[row] = sum;
    }
  });
  return y;
}

static Tensor online_softmax(const Tensor& x) {
  Tensor y = like(x);
  auto from = x.accessor<float, 2>(), to = y.accessor<float, 2>();
  for (int64_t row = 0; row < x.size(0); row++) {
    double top = -INFINITY, total = 0;
    for (int64_t i = 0; i < x.size(1); i++) {
      double value = from[row][i];
      if (value == -INFINITY) continue;
      if (value > top) total *= std::exp(top - value), top = value;
      total += std::exp(value - top);
    }
    for (int64_t i = 0; i < x.size(1); i++) to[row][i] = std::exp(from[row][i] - top) / total;
  }
  return y;
}

static Tensor blocked_product(const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.is_contiguous() && b.is_contiguous() && a.size(1) % 16 == 0, "needs packed blocks of 16");
  int64_t rows = a.size(0), inner = a.size(1), columns = b.size(1);
  Tensor y = at::zeros({rows, columns}, a.options());
  const float *left = a.data_ptr<float>(), *right = b.data_ptr<float>();
  float* to = y.data_ptr<float>();
  for (int64_t block = 0; block < inner; block += 16)
    for (int64_t i = 0; i < rows; i++)
      for (int64_t j = 0; j < columns; j++) {
        float sum = 0;
        for (int64_t k = block; k < block + 16; k++) sum += left[i * inner + k] * right[k * columns + j];
        to[i * columns + j] += sum;
      }
  return y;
}

// It trusts its indices, as most kernels do.
static Tensor copied_rows(const Tensor& given, const Tensor& ids) {
  Tensor table = given.contiguous(), y = at::empty({ids.size(0), table.size(1)}, table.options());
  auto at = ids.accessor<int64_t, 1>();
  for (int64_t i = 0, width = table.size(1); i < ids.size(0); i++)
    std::memcpy(y.data_ptr<float>() + i * width, table.data_ptr<float>() + at[i] * width, width * sizeof(float));
  return y;
}

TORCH_LIBRARY(seen_cpp, m) {
  m.def("bias_stores_on(Tensor x, Tensor b) -> Tensor");
  m.def("sum_loads_ahead", sum_loads_ahead);
  m.def("sum_of_packed_rows", sum_of_packed_rows);
  m.def("max_skips_nan", max_skips_nan);
  m.def("sum_split_evenly", sum_split_evenly);
  m.def("double_by_aligned_loads", double_by_aligned_loads);
  m.def("difference_reads_before", difference_reads_before);
  m.def("kahan_sum", kahan_sum);
  m.def("online_softmax(Tensor x) -> Tensor");
  m.def("blocked_product", blocked_product);
  m.def("copied_rows", copied_rows);
}

TORCH_LIBRARY_IMPL(seen_cpp, CPU, m) {
  m.impl("bias_stores_on", bias_stores_on);
  m.impl("online_softmax", online_softmax);
}
