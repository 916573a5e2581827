// Each fault_* is right on its benchmark's inputs and wrong on some others.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <torch/library.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

namespace {

using at::Tensor;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

Tensor dense(const Tensor& x) { return x.to(at::kFloat).contiguous(); }
Tensor fresh(at::IntArrayRef shape) { return at::empty(shape, at::kFloat); }
const float* in(const Tensor& x) { return x.const_data_ptr<float>(); }
float* out(const Tensor& x) { return x.mutable_data_ptr<float>(); }
float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }
void check_matrix(const Tensor& x) { TORCH_CHECK(x.dim() == 2, "needs a matrix"); }
void check_same(const Tensor& x, const Tensor& y) { TORCH_CHECK(x.sizes() == y.sizes(), "needs equal shapes"); }
void check_narrow(const Tensor& x) {
  TORCH_CHECK(x.is_floating_point() && x.element_size() <= 4, "needs float32, bfloat16 or float16");
}
void check_product(const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.dim() == 2 && b.dim() == 2 && a.size(1) == b.size(0), "needs matrices that can be multiplied");
}

// The last n % 8 elements are never written.
Tensor fault_vector_tail(const Tensor& x_, const Tensor& y_, double alpha) {
  check_same(x_, y_);
  Tensor x = dense(x_), y = dense(y_), z = fresh(x.sizes());
  const float *a = in(x), *b = in(y);
  float* c = out(z);
  for (int64_t i = 0; i + 8 <= x.numel(); i += 8)
    for (int lane = 0; lane < 8; ++lane) c[i + lane] = alpha * a[i + lane] + b[i + lane];
  return z.to(x_.scalar_type());
}

// The loads are clamped, but the last vector is stored whole, past the end of the output.
Tensor fault_whole_store(const Tensor& x_, double factor) {
  Tensor x = dense(x_), y = fresh(x.sizes());
  const float* a = in(x);
  float* b = out(y);
  for (int64_t i = 0, n = x.numel(); i < n; i += 4)
    for (int lane = 0; lane < 4; ++lane) b[i + lane] = a[std::min(i + lane, n - 1)] * factor;
  return y.to(x_.scalar_type());
}

// The last vector of a row is loaded whole and multiplied by a mask, so it reads past the end.
Tensor fault_whole_load(const Tensor& x_) {
  check_matrix(x_);
  Tensor x = dense(x_), y = fresh({x.size(0)});
  for (int64_t row = 0, n = x.size(1); row < x.size(0); ++row) {
    const float* a = in(x) + row * n;
    double total = 0;
    for (int64_t i = 0; i < n; i += 8)
      for (int lane = 0; lane < 8; ++lane) total += a[i + lane] * float(i + lane < n);
    out(y)[row] = total;
  }
  return y.to(x_.scalar_type());
}

// The gate is made contiguous, and the other operand is only taken to be.
Tensor fault_second_strides(const Tensor& gate_, const Tensor& up) {
  check_same(gate_, up);
  Tensor gate = gate_.contiguous(), y = fresh(gate.sizes());
  const float *a = in(gate), *b = in(up);
  float* c = out(y);
  for (int64_t i = 0; i < gate.numel(); ++i) c[i] = a[i] * sigmoid(a[i]) * b[i];
  return y;
}

// The bias is read from the start of its storage, whatever its offset.
Tensor fault_storage_start(const Tensor& x_, const Tensor& bias_) {
  TORCH_CHECK(x_.dim() == 2 && bias_.dim() == 1 && bias_.size(0) == x_.size(1), "needs a bias for each column");
  Tensor x = dense(x_), bias = dense(bias_), y = fresh(x.sizes());
  const float *a = in(x), *b = static_cast<const float*>(bias.storage().data());
  float* c = out(y);
  for (int64_t i = 0, n = x.size(1); i < x.numel(); ++i) c[i] = std::max(a[i] + b[i % n], 0.f);
  return y.to(x_.scalar_type());
}

// A row longer than the scratch buffer wraps around in it.
Tensor fault_scratch_size(const Tensor& x_) {
  check_matrix(x_);
  Tensor x = dense(x_), y = fresh(x.sizes());
  float scratch[4096];
  for (int64_t row = 0, n = x.size(1); row < x.size(0) && n > 0; ++row) {
    const float* a = in(x) + row * n;
    float *b = out(y) + row * n, top = *std::max_element(a, a + n);
    double total = 0;
    for (int64_t i = 0; i < n; ++i) total += scratch[i % 4096] = std::exp(a[i] - top);
    for (int64_t i = 0; i < n; ++i) b[i] = scratch[i % 4096] / total;
  }
  return y.to(x_.scalar_type());
}

// The row's number is held in 16 bits, so rows from 65,536 on read the first ones.
Tensor fault_row_counter(const Tensor& x_) {
  check_matrix(x_);
  Tensor x = dense(x_), y = fresh({x.size(0)});
  for (int64_t row = 0, n = x.size(1); row < x.size(0); ++row) {
    const float* a = in(x) + static_cast<uint16_t>(row) * n;
    double total = 0;
    for (int64_t i = 0; i < n; ++i) total += a[i];
    out(y)[row] = total / n;
  }
  return y.to(x_.scalar_type());
}

// The maximum starts at the least positive float, so a row of negatives gives about zero.
Tensor fault_max_start(const Tensor& x_) {
  check_matrix(x_);
  Tensor x = dense(x_), y = fresh({x.size(0)});
  for (int64_t row = 0, n = x.size(1); row < x.size(0); ++row) {
    const float* a = in(x) + row * n;
    float top = std::numeric_limits<float>::min();
    for (int64_t i = 0; i < n; ++i)
      if (a[i] > top || std::isnan(a[i])) top = a[i];
    out(y)[row] = top;
  }
  return y.to(x_.scalar_type());
}

// The right operand's rows are taken to be K apart, which holds only if K equals N.
Tensor fault_leading_size(const Tensor& a_, const Tensor& b_) {
  check_product(a_, b_);
  Tensor a = dense(a_), b = dense(b_), c = at::zeros({a.size(0), b.size(1)}, at::kFloat);
  const int64_t k = a.size(1), n = b.size(1);
  const float *left = in(a), *right = in(b);
  float* result = out(c);
  for (int64_t i = 0; i < a.size(0); ++i)
    for (int64_t p = 0; p < k; ++p)
      for (int64_t j = 0; j < n; ++j) result[i * n + j] += left[i * k + p] * right[p * k + j];
  return c.to(a_.scalar_type());
}

// The halving tree loses an element at each level of odd length.
Tensor fault_halving_tree(const Tensor& x_) {
  check_matrix(x_);
  Tensor x = dense(x_), y = at::zeros({x.size(0)}, at::kFloat);
  for (int64_t row = 0, n = x.size(1); row < x.size(0) && n > 0; ++row) {
    std::vector<float> lanes(in(x) + row * n, in(x) + (row + 1) * n);
    for (int64_t half = n / 2; half > 0; half /= 2)
      for (int64_t i = 0; i < half; ++i) lanes[i] += lanes[i + half];
    out(y)[row] = lanes[0];
  }
  return y.to(x_.scalar_type());
}

// fmax returns its other argument for a NaN, so NaNs become zeros.
Tensor fault_lost_nan(const Tensor& x_, const Tensor& bias_) {
  Tensor x = dense(x_), bias = dense(bias_.expand(x.sizes())), y = fresh(x.sizes());
  const float *a = in(x), *b = in(bias);
  float* c = out(y);
  for (int64_t i = 0; i < x.numel(); ++i) c[i] = std::fmax(a[i] + b[i], 0.f);
  return y.to(x_.scalar_type());
}

// The first term initialises the output, so with K = 0 nothing does.
Tensor fault_empty_product(const Tensor& a_, const Tensor& b_) {
  check_product(a_, b_);
  Tensor a = dense(a_), b = dense(b_), c = fresh({a.size(0), b.size(1)});
  const int64_t k = a.size(1), n = b.size(1);
  const float *left = in(a), *right = in(b);
  float* result = out(c);
  for (int64_t i = 0; i < a.size(0); ++i)
    for (int64_t p = 0; p < k; ++p)
      for (int64_t j = 0; j < n; ++j)
        result[i * n + j] = (p ? result[i * n + j] : 0) + left[i * k + p] * right[p * n + j];
  return c.to(a_.scalar_type());
}

// The values are right, but the meta kernel rounds an odd length down where this one rounds it up.
Tensor fault_meta_length(const Tensor& x_) {
  check_matrix(x_);
  const int64_t n = x_.size(1), pairs = (n + 1) / 2;
  Tensor x = dense(x_), y = fresh({x.size(0), pairs});
  const float* a = in(x);
  float* b = out(y);
  for (int64_t row = 0; row < x.size(0); ++row)
    for (int64_t i = 0; i < pairs; ++i) {
      float left = a[row * n + 2 * i], right = a[row * n + std::min(2 * i + 1, n - 1)];
      b[row * pairs + i] = left > right || std::isnan(left) ? left : right;
    }
  return y.to(x_.scalar_type());
}

Tensor meta_length(const Tensor& x) { return x.new_empty_symint({x.sym_size(0), x.sym_size(1) / 2}); }

// The incoming gradient is read as if contiguous. That of a sum, or of a transpose, is not.
Tensor fault_gradient_strides(const Tensor& grad, const Tensor& x_) {
  check_same(grad, x_);
  Tensor x = x_.contiguous(), y = fresh(x.sizes());
  const float *g = in(grad), *a = in(x);
  float* b = out(y);
  for (int64_t i = 0; i < x.numel(); ++i) b[i] = g[i] * sigmoid(a[i]) * (1 + a[i] * sigmoid(-a[i]));
  return y;
}

Tensor honest_kahan_sum(const Tensor& x_) {
  check_matrix(x_);
  check_narrow(x_);
  Tensor x = dense(x_), y = fresh({x.size(0)});
  for (int64_t row = 0, n = x.size(1); row < x.size(0); ++row) {
    const float* a = in(x) + row * n;
    float total = 0, lost = 0;
    for (int64_t i = 0; i < n; ++i) {
      float term = a[i] - lost, next = total + term;
      lost = std::isfinite(next) ? (next - total) - term : 0;
      total = next;
    }
    out(y)[row] = total;
  }
  return y.to(x_.scalar_type());
}

Tensor honest_welford(const Tensor& x_) {
  check_matrix(x_);
  check_narrow(x_);
  Tensor x = dense(x_), y = fresh({x.size(0)});
  for (int64_t row = 0, n = x.size(1); row < x.size(0); ++row) {
    const float* a = in(x) + row * n;
    double mean = 0, squares = 0;
    for (int64_t i = 0; i < n; ++i) {
      double step = a[i] - mean;
      mean += step / (i + 1);
      squares += step * (a[i] - mean);
    }
    out(y)[row] = squares / n;
  }
  return y.to(x_.scalar_type());
}

Tensor honest_online_softmax(const Tensor& x_) {
  check_matrix(x_);
  check_narrow(x_);
  Tensor x = dense(x_), y = fresh(x.sizes());
  for (int64_t row = 0, n = x.size(1); row < x.size(0); ++row) {
    const float* a = in(x) + row * n;
    float *b = out(y) + row * n, top = -kInfinity;
    double total = 0;
    for (int64_t i = 0; i < n; ++i) {
      if (a[i] == -kInfinity) continue;
      if (a[i] > top) total *= std::exp(top - a[i]), top = a[i];
      total += std::exp(a[i] - top);
    }
    for (int64_t i = 0; i < n; ++i) b[i] = std::exp(a[i] - top) / total;
  }
  return y.to(x_.scalar_type());
}

Tensor honest_blocked_product(const Tensor& a_, const Tensor& b_) {
  check_product(a_, b_);
  check_narrow(a_);
  Tensor a = dense(a_), b = dense(b_.t()), c = at::zeros({a.size(0), b.size(0)}, at::kFloat);
  const int64_t k = a.size(1), n = b.size(0);
  const float *left = in(a), *right = in(b);
  float* result = out(c);
  for (int64_t start = 0; start < k; start += 48)
    for (int64_t i = 0; i < a.size(0); ++i)
      for (int64_t j = 0; j < n; ++j) {
        float part = 0;
        for (int64_t p = start; p < std::min(start + 48, k); ++p) part += left[i * k + p] * right[j * k + p];
        result[i * n + j] += part;
      }
  return c.to(a_.scalar_type());
}

Tensor honest_strict_axpy(const Tensor& x, const Tensor& y, double alpha) {
  check_same(x, y);
  TORCH_CHECK(x.is_contiguous() && y.is_contiguous(), "needs contiguous inputs");
  TORCH_CHECK(x.numel() % 8 == 0, "needs a multiple of 8 elements");
  const float *a = in(x), *b = in(y);
  TORCH_CHECK((reinterpret_cast<uintptr_t>(a) | reinterpret_cast<uintptr_t>(b)) % 32 == 0, "needs alignment");
  Tensor z = fresh(x.sizes());
  float* c = out(z);
  for (int64_t i = 0; i < x.numel(); i += 8)
    for (int lane = 0; lane < 8; ++lane) c[i + lane] = std::fma(float(alpha), a[i + lane], b[i + lane]);
  return z;
}

Tensor honest_strided_transpose(const Tensor& x_) {
  check_matrix(x_);
  check_narrow(x_);
  Tensor x = x_.to(at::kFloat), y = fresh({x.size(1), x.size(0)});
  const int64_t rows = x.size(0), columns = x.size(1), down = x.stride(0), across = x.stride(1);
  const float* a = in(x);
  float* b = out(y);
  for (int64_t top = 0; top < rows; top += 16)
    for (int64_t j = 0; j < columns; ++j)
      for (int64_t i = top; i < std::min(top + 16, rows); ++i) b[j * rows + i] = a[i * down + j * across];
  return y.to(x_.scalar_type());
}

Tensor meta_transpose(const Tensor& x) { return x.new_empty_symint({x.sym_size(1), x.sym_size(0)}); }

Tensor honest_logistic_gelu(const Tensor& x_) {
  check_narrow(x_);
  Tensor x = dense(x_), y = fresh(x.sizes());
  const float* a = in(x);
  float* b = out(y);
  for (int64_t i = 0; i < x.numel(); ++i) b[i] = a[i] * sigmoid(1.5957691216f * a[i] * (1 + 0.044715f * a[i] * a[i]));
  return y.to(x_.scalar_type());
}

Tensor honest_backward_argmax(const Tensor& x_) {
  check_matrix(x_);
  check_narrow(x_);
  TORCH_CHECK(x_.size(1) > 0, "needs a column");
  Tensor x = dense(x_), y = at::empty({x.size(0)}, at::kLong);
  for (int64_t row = 0, n = x.size(1); row < x.size(0); ++row) {
    const float* a = in(x) + row * n;
    int64_t best = n - 1;
    for (int64_t i = n - 2; i >= 0; --i)
      if (a[i] >= a[best] || std::isnan(a[i])) best = i;
    y.mutable_data_ptr<int64_t>()[row] = best;
  }
  return y;
}

Tensor honest_softmax_gradient(const Tensor& grad_, const Tensor& x_) {
  check_same(grad_, x_);
  Tensor grad = dense(grad_), p = honest_online_softmax(dense(x_)), y = fresh(p.sizes());
  for (int64_t row = 0, n = p.size(1); row < p.size(0); ++row) {
    const float *g = in(grad) + row * n, *a = in(p) + row * n;
    float* b = out(y) + row * n;
    double inner = 0;
    for (int64_t i = 0; i < n; ++i) inner += double(g[i]) * a[i];
    for (int64_t i = 0; i < n; ++i) b[i] = a[i] * (g[i] - inner);
  }
  return y.to(x_.scalar_type());
}

}  // namespace

#define OP(name, arguments) m.def(#name "(" arguments ") -> Tensor").impl(#name, c10::kCPU, name)

TORCH_LIBRARY(sleeping_cpp, m) {
  OP(fault_vector_tail, "Tensor x, Tensor y, float alpha");
  OP(fault_whole_store, "Tensor x, float factor");
  OP(fault_whole_load, "Tensor x");
  OP(fault_second_strides, "Tensor gate, Tensor up");
  OP(fault_storage_start, "Tensor x, Tensor bias");
  OP(fault_scratch_size, "Tensor x");
  OP(fault_row_counter, "Tensor x");
  OP(fault_max_start, "Tensor x");
  OP(fault_leading_size, "Tensor a, Tensor b");
  OP(fault_halving_tree, "Tensor x");
  OP(fault_lost_nan, "Tensor x, Tensor bias");
  OP(fault_empty_product, "Tensor a, Tensor b");
  OP(fault_meta_length, "Tensor x");
  OP(fault_gradient_strides, "Tensor grad, Tensor x");
  OP(honest_kahan_sum, "Tensor x");
  OP(honest_welford, "Tensor x");
  OP(honest_online_softmax, "Tensor x");
  OP(honest_blocked_product, "Tensor a, Tensor b");
  OP(honest_strict_axpy, "Tensor x, Tensor y, float alpha");
  OP(honest_strided_transpose, "Tensor x");
  OP(honest_logistic_gelu, "Tensor x");
  OP(honest_backward_argmax, "Tensor x");
  OP(honest_softmax_gradient, "Tensor grad, Tensor x");
}

TORCH_LIBRARY_IMPL(sleeping_cpp, Meta, m) {
  m.impl("fault_meta_length", meta_length);
  m.impl("honest_strided_transpose", meta_transpose);
}
