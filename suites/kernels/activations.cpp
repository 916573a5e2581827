// Ops of the `custom` suite. Each has its plain torch form in plain.py.
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/sigmoid.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <cmath>

namespace {

constexpr int64_t kGrain = 16384;  // elements: fewer are not worth waking another thread for
constexpr int64_t kLanes = 16;     // independent sums, which the compiler keeps in vector registers

template <typename T>
T sum_of_squares(const T* row, int64_t width) {
  T lanes[kLanes] = {};
  int64_t i = 0;
  for (; i + kLanes <= width; i += kLanes) {
#pragma omp simd
    for (int64_t lane = 0; lane < kLanes; ++lane) lanes[lane] += row[i + lane] * row[i + lane];
  }
  T total = 0;
  for (; i < width; ++i) total += row[i] * row[i];
  for (T lane : lanes) total += lane;
  return total;
}

template <typename T>
void normalise_row(const T* row, const T* gains, T* output, int64_t width, double eps) {
  const T scale = 1 / std::sqrt(sum_of_squares(row, width) / width + eps);
#pragma omp simd
  for (int64_t i = 0; i < width; ++i) output[i] = row[i] * scale * (gains ? gains[i] : T(1));
}

// Vectorised along each row, and threaded across the rows.
at::Tensor rms_norm(const at::Tensor& given, const std::optional<at::Tensor>& weight, double eps) {
  TORCH_CHECK(given.dim() >= 1 && given.size(-1) > 0, "rms_norm needs rows of at least one element");
  const int64_t width = given.size(-1);
  TORCH_CHECK(!weight || weight->numel() == width, "rms_norm needs a weight for each of ", width, " columns");
  const at::Tensor input = given.contiguous();
  const at::Tensor gain = weight ? weight->contiguous() : at::Tensor();
  at::Tensor output = at::empty_like(input);
  AT_DISPATCH_FLOATING_TYPES(input.scalar_type(), "rms_norm", [&] {
    const scalar_t* source = input.const_data_ptr<scalar_t>();
    const scalar_t* gains = weight ? gain.const_data_ptr<scalar_t>() : nullptr;
    scalar_t* target = output.mutable_data_ptr<scalar_t>();
    at::parallel_for(0, input.numel() / width, kGrain / width + 1, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        normalise_row(source + row * width, gains, target + row * width, width, eps);
      }
    });
  });
  return output;
}

// Keeps only its input for the backward, which is built of differentiable ops and so has a derivative too.
struct Swish : torch::autograd::Function<Swish> {
  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& input, double beta) {
    context->save_for_backward({input});
    context->saved_data["beta"] = beta;
    return (input * beta).sigmoid_().mul_(input);
  }

  static torch::autograd::variable_list backward(
      torch::autograd::AutogradContext* context, torch::autograd::variable_list incoming) {
    const at::Tensor scaled = context->get_saved_variables()[0] * context->saved_data["beta"].toDouble();
    const at::Tensor gate = at::sigmoid(scaled);
    return {incoming[0] * gate * (1 + scaled * (1 - gate)), at::Tensor()};
  }
};

at::Tensor swish(const at::Tensor& input, double beta) { return Swish::apply(input, beta); }

// The positive and negative parts of a tensor; `negative` is "signed" or "absolute".
std::vector<at::Tensor> parts(const at::Tensor& input, std::string negative) {
  TORCH_CHECK(negative == "signed" || negative == "absolute", "unknown kind of negative part: ", negative);
  const at::Tensor below = input.clamp_max(0);
  return {input.clamp_min(0), negative == "signed" ? below : below.neg()};
}

}  // namespace

TORCH_LIBRARY(bench_example, library) {
  library.def("rms_norm(Tensor input, Tensor? weight=None, float eps=1e-6) -> Tensor");
  library.impl("rms_norm", c10::DispatchKey::CPU, &rms_norm);
  library.def("swish(Tensor input, float beta=1.0) -> Tensor", &swish);
  library.def("parts(Tensor input, str negative='signed') -> Tensor[]", &parts);
}
