"""CUDA and MPS devices, simulated below torch's Python layer, which runs as it is.

Importing this installs them, in a build that has neither. A tensor on one is a CPU tensor with a marked
storage. Results are computed at once, and time is simulated: the host's clock moves only by the costs here.
"""

import ctypes
import subprocess
import tempfile
import time
import weakref
from collections import defaultdict
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import torch
from torch._C._autograd import DeviceType
from torch._C._profiler import ProfilerActivity
from torch.autograd import profiler
from torch.utils._pytree import tree_leaves

from bench.worker.measure import clocks

LAUNCH_NS, READ_CLOCK_NS = 40_000, 1_000
SYNCHRONISE_NS = {"cuda": 10_000, "mps": 200_000}  # if any work has been queued
NS_PER_BYTE = {"warm": 2, "cold": 8, "large": 1 / 16}
L2_BYTES = 2**22  # an op that writes more evicts everything, and is not really computed
UUID = "1f2e3d4c-0000-0000-0000-00000000000"
METAL_STDLIB = """
#define kernel extern "C"
#define device
#define constant const
using uint = unsigned;
namespace metal::precise { inline float exp(float x) { return __builtin_expf(x); } }
"""


class Gpu:
    host_ns = current = allocated = peak = 0
    stream, capture, trace = defaultdict(int), None, None
    busy_until, cached, free_blocks = {}, set(), defaultdict(list)


def now():
    Gpu.host_ns += READ_CLOCK_NS
    return Gpu.host_ns


def current_stream(device):
    return device, Gpu.stream[device]


def enqueue(stream, ns):
    Gpu.busy_until[stream] = max(Gpu.busy_until.get(stream, 0), Gpu.host_ns) + ns
    return Gpu.busy_until[stream]


def synchronise(device):
    if Gpu.capture is not None:
        raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
    if ends := [Gpu.busy_until.pop(stream) for stream in list(Gpu.busy_until) if stream[0] == device]:
        Gpu.host_ns = max(Gpu.host_ns, *ends) + SYNCHRONISE_NS[device.type]


def cost_ns(tensor):
    if tensor.nbytes > L2_BYTES:
        Gpu.cached.clear()
        return round(tensor.nbytes * NS_PER_BYTE["large"])
    state = "warm" if tensor.data_ptr() in Gpu.cached else "cold"
    Gpu.cached.add(tensor.data_ptr())
    return tensor.nbytes * NS_PER_BYTE[state]


def launch(name, tensor, compute):
    """Says whether the work is to be done now, and not in the replays of a graph."""
    stream = current_stream(device_of(tensor))
    Gpu.host_ns += LAUNCH_NS
    if Gpu.capture is not None and Gpu.capture.stream == stream:
        Gpu.capture.nodes.append((tensor, compute))
        return False
    enqueue(stream, cost_ns(tensor))
    if Gpu.trace is not None:
        Gpu.trace += [("cudaLaunchKernel", DeviceType.CPU), (f"void {name}_kernel<float>()", DeviceType.CUDA)]
    return True


def device_of(value):
    dense = isinstance(value, torch.Tensor) and value.layout == torch.strided
    return getattr(value.untyped_storage(), "gpu", None) if dense else None


def allocate(like, device):
    """As a caching allocator does, it hands out the last freed block of this size, with what that held."""
    size = max(like.nbytes, like.element_size())
    free = Gpu.free_blocks[size]
    block = free.pop() if free else torch.empty(size, dtype=torch.uint8)
    if not hasattr(block, "used") and size <= L2_BYTES:
        block.zero_().used = True
    flat = torch.frombuffer((ctypes.c_char * size).from_address(block.data_ptr()), dtype=like.dtype)
    flat.untyped_storage().gpu = device

    def release():
        Gpu.allocated -= size
        free.append(block)

    weakref.finalize(flat.untyped_storage(), release)
    Gpu.allocated += size
    Gpu.peak = max(Gpu.peak, Gpu.allocated)
    return flat[: like.numel()].view(like.shape).detach()


def named(device):
    """The simulated device that this names; None for the CPU."""
    device = torch.device(device)
    if device.type == "cpu":
        return None
    index = Gpu.current * (device.type == "cuda") if device.index is None else device.index
    return torch.device(device.type, index)


class Routing(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        on_gpu = [tensor for tensor in tensors if device_of(tensor)]
        device = device_of(on_gpu[0]) if on_gpu else None
        if name == "__get__":
            answers = {"device": device, "is_cpu": False} if device else {}
            return answers[key] if (key := func.__self__.__name__) in answers else func(*args)
        if name in ("__set__", "_has_compatible_shallow_copy_type"):  # as a module is moved
            return func(*args)
        if name in ("to", "cpu"):
            return self.moved(args[0], list(args[1:]) if name == "to" else ["cpu"], kwargs)
        if "device" in kwargs and kwargs["device"] is not None:
            device, kwargs["device"] = named(kwargs["device"]), "cpu"
        if device is None:
            return func(*args, **kwargs)
        if name != "copy_" and any(device_of(tensor) != device and tensor.dim() for tensor in tensors):
            raise RuntimeError("Expected all tensors to be on the same device")
        if name in ("item", "equal", "__bool__", "__int__", "__float__"):
            synchronise(device)
        written = kwargs.get("out", args[0] if name.endswith("_") and not name.endswith("__") else None)
        if written is not None and name not in ("requires_grad_", "set_"):
            is_due = launch(name, on_gpu[0], lambda: func(*args, **kwargs))
            return func(*args, **kwargs) if is_due and written.nbytes <= L2_BYTES else written
        result = func(*args, **kwargs)
        if name == "grad":  # a whole backward pass, as one kernel
            launch(name, on_gpu[0], None)
            return tuple(allocate(each, device).copy_(each) for each in result)
        if not isinstance(result, torch.Tensor) or device_of(result):
            return result
        if device.type == "mps" and result.dtype == torch.float64:
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        placed = allocate(result, device)
        if name.startswith("empty"):
            return placed
        if launch(name, (*on_gpu, placed)[0], lambda: placed.copy_(func(*args, **kwargs))):
            placed.copy_(result)
        return placed

    def moved(self, tensor, args, kwargs):
        places = [each for each in args if isinstance(each, str | torch.device)]
        source = device_of(tensor)
        target = named(places[0]) if places else source
        if source and places and not target:
            synchronise(source)
        kwargs["copy"] = kwargs.get("copy", False) or source != target
        result = tensor.to(*("cpu" if each in places else each for each in args), **kwargs)
        if target and target.type == "mps" and result.dtype == torch.float64:
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        return allocate(result, target).copy_(result) if target and result is not tensor else result


def cuda(index):
    return torch.device("cuda", index)


def exchange_device(device):
    before, Gpu.current = Gpu.current, Gpu.current if device < 0 else device
    return before


def memory_stats(device):
    return {"allocated_bytes": {"all": {"current": Gpu.allocated, "peak": Gpu.peak}}}


FUNCTIONS = {
    "_cuda_getDeviceCount": lambda: 2,
    "_cuda_getDevice": lambda: Gpu.current,
    "_cuda_exchangeDevice": exchange_device,
    "_cuda_maybeExchangeDevice": exchange_device,
    "_cuda_synchronize": lambda: synchronise(cuda(Gpu.current)),
    "_cuda_getCurrentStream": lambda device: (Gpu.stream[cuda(device)], device, 1),
    "_cuda_setStream": lambda stream_id, device_index, device_type: Gpu.stream.update(
        {cuda(device_index): stream_id}
    ),
    "_cuda_emptyCache": lambda: None,
    "_cuda_memoryStats": memory_stats,
    "_cuda_resetPeakMemoryStats": lambda device: setattr(Gpu, "peak", Gpu.allocated),
    "_mps_emptyCache": lambda: None,
    "_mps_get_default_generator": lambda: torch.Generator(),
    "_mps_is_available": lambda: True,
    "_mps_deviceSynchronize": lambda: synchronise(torch.device("mps", 0)),
}


class _CudaStreamBase:
    def __new__(cls, priority=0, stream_id=None, device_index=None, device_type=1):
        self = object.__new__(cls)
        self.stream_id = id(self) if stream_id is None else stream_id
        self.device_index, self.device_type = Gpu.current if device_index is None else device_index, 1
        self.device = cuda(self.device_index)
        return self


class _CudaEventBase:
    def __new__(cls, enable_timing=False, blocking=False, interprocess=False, external=False):
        self = object.__new__(cls)
        self.is_timed = enable_timing
        return self

    def record(self, stream):
        self.at_ns = enqueue((stream.device, stream.stream_id), 0)

    def wait(self, stream):
        key = stream.device, stream.stream_id
        Gpu.busy_until[key] = max(Gpu.busy_until.get(key, 0), self.at_ns)

    def elapsed_time(self, other):
        if not (self.is_timed and other.is_timed) or other.at_ns > Gpu.host_ns:
            raise RuntimeError("CUDA error: device not ready")
        return (other.at_ns - self.at_ns) / 1e6


class _CUDAGraph:
    def __new__(cls, keep_graph=False):
        return object.__new__(cls)

    def capture_begin(self, pool=None, capture_error_mode="global"):
        self.stream, self.nodes = current_stream(cuda(Gpu.current)), []
        if not self.stream[1]:
            raise RuntimeError("CUDA graphs must be captured on a non-default stream")
        Gpu.capture = self

    def capture_end(self):
        Gpu.capture = None

    def replay(self):
        Gpu.host_ns += LAUNCH_NS
        with torch._C.DisableTorchFunction():
            for tensor, compute in self.nodes:
                enqueue(current_stream(self.stream[0]), cost_ns(tensor))
                if tensor.nbytes <= L2_BYTES:
                    compute()


def compile_shader(source):
    """Metal's language is C++, so a simple kernel runs on the CPU once its keywords are defined away."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "metal_stdlib").write_text(METAL_STDLIB)
        command = ["c++", "-shared", "-fPIC", "-w", f"-I{folder}", "-x", "c++", "-", "-o", f"{folder}/m.so"]
        if errors := subprocess.run(
            command, input=source, capture_output=True, text=True, check=False
        ).stderr:
            raise SyntaxError(errors)
        library = ctypes.CDLL(f"{folder}/m.so")

    def call(name, *args):
        tensors = [each for each in args if isinstance(each, torch.Tensor)]
        pointers = [
            ctypes.c_void_p(each.data_ptr())
            if isinstance(each, torch.Tensor)
            else ctypes.byref({float: ctypes.c_float, int: ctypes.c_int64}[type(each)](each))
            for each in args
        ]
        launch(name, tensors[0], None)
        for thread in range(tensors[0].numel()):
            library[name](*pointers, thread)

    return type("Library", (), {"__getattr__": lambda self, name: partial(call, name)})()


def trace_kernels():
    """Adds the device's events to the profiler's, as CUPTI would."""
    prepare, disable = profiler._prepare_profiler, profiler._disable_profiler

    def prepared(config, activities, **options):
        Gpu.trace = [] if ProfilerActivity.CUDA in activities else None
        activities.discard(ProfilerActivity.CUDA)
        prepare(config, activities, **options)

    def disabled():
        result, traced, Gpu.trace = disable(), Gpu.trace, None
        added = [
            SimpleNamespace(name=lambda n=name: n, device_type=lambda k=kind: k, start_ns=int)
            for name, kind in traced or ()
        ]
        return SimpleNamespace(events=lambda: [*result.events(), *added]) if added else result

    profiler._prepare_profiler, profiler._disable_profiler = prepared, disabled
    profiler._supported_activities = lambda: {ProfilerActivity.CPU, ProfilerActivity.CUDA}
    torch._C._autograd._supported_activities = profiler._supported_activities


for function_name, function in FUNCTIONS.items():
    setattr(torch._C, function_name, function)
for fake in (_CudaStreamBase, _CudaEventBase, _CUDAGraph):  # a build without CUDA has empty classes for these
    base = getattr(torch._C, fake.__name__)
    base.__init__ = lambda self, *args, **kwargs: None
    for method_name, method in vars(fake).items():
        if callable(method):
            setattr(base, method_name, method)
# What torch.cuda takes from the extension module when it is imported or initialised.
torch._C._has_cuda = torch._C._has_mps = torch.cuda._initialized = True
torch.cuda.default_generators = torch.Generator(), torch.Generator()
torch.cuda._exchange_device = torch.cuda._maybe_exchange_device = exchange_device
torch.cuda._get_device_properties = lambda index: SimpleNamespace(
    name=f"Fake {index}", L2_cache_size=L2_BYTES, uuid=f"{UUID}{index}"
)
torch._C._mps_compileShader = compile_shader  # which the stubs do not list
torch.backends.mps.is_available.cache_clear()
time.perf_counter_ns = clocks.perf_counter_ns = now
trace_kernels()
Routing().__enter__()
