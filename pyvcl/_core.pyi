"""The C core. Private: users reach it through the names that pyvcl exports.

An `Operand` is an Array, a Python or NumPy scalar, a NumPy array (read in place, before the call
returns) or anything else that `asarray` takes. A `device` is a name, a Device, or None for "auto".
"""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from types import CodeType, FrameType, ModuleType
from typing import Any, Literal, Self, TypeAlias, final

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._array.methods import ComposedMethods

Operand: TypeAlias = Any
Shape: TypeAlias = int | Sequence[int]
Axes: TypeAlias = int | Sequence[int] | None

MAX_DIMS: int
NUMPY_RELEASE: int  # The x of the installed NumPy 2.x.
DTYPES: tuple[np.dtype[Any], ...]

class DeviceError(RuntimeError): ...
class CompileError(RuntimeError): ...

class Unsupported(TypeError):
    """The call is left to NumPy, and has changed nothing. Array's public methods and operators hand
    such a call over themselves; the functions here raise it."""

@final
class Array(ComposedMethods):
    """A mutable heap type: the Python package attaches the methods that it composes."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def itemsize(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def T(self) -> Array: ...
    @property
    def mT(self) -> Array: ...
    @property
    def _device_id(self) -> str:
        """The pin: "auto", "host" or "opencl:N"."""
    @property
    def _is_for_host(self) -> bool: ...
    @property
    def _is_scalar(self) -> bool:
        """Whether this 0-d array stands where NumPy gives a scalar. `x[()]` makes one."""
    _is_writable: bool
    @property
    def base(self) -> Array | None: ...
    real: Array
    imag: Array
    def item(self, *index: int) -> Any: ...
    def copy(self, order: str = "C") -> Array: ...
    def astype(
        self,
        dtype: DTypeLike,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Array:
        """A NumPy array, for a dtype that we cannot hold."""
    def _cast(self, dtype: DTypeLike, order: str = "K", *, copy: bool = True) -> Array:
        """`astype` that declines such a dtype."""
    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array: ...
    def transpose(self, *axes: Any) -> Array: ...
    def ravel(self, order: str = "C") -> Array: ...
    def flatten(self, order: str = "C") -> Array: ...
    def swapaxes(self, axis1: int, axis2: int, /) -> Array: ...
    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array: ...
    def _writable_diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array: ...
    # These take NumPy's `axis`, `dtype`, `out` and `keepdims`. With `where` or `initial` they call
    # the hook `reduce`. The module has each as a function too.
    def sum(self, *args: Any, **kwargs: Any) -> Array: ...
    def prod(self, *args: Any, **kwargs: Any) -> Array: ...
    def mean(self, *args: Any, **kwargs: Any) -> Array: ...
    def min(self, *args: Any, **kwargs: Any) -> Array: ...
    def max(self, *args: Any, **kwargs: Any) -> Array: ...
    def argmin(self, *args: Any, **kwargs: Any) -> Array: ...
    def argmax(self, *args: Any, **kwargs: Any) -> Array: ...
    def any(self, *args: Any, **kwargs: Any) -> Array: ...
    def all(self, *args: Any, **kwargs: Any) -> Array: ...
    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any: ...
    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any: ...
    def __getitem__(self, key: Any) -> Array: ...
    def __setitem__(self, key: Any, value: Operand) -> None: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Array]: ...
    def __bool__(self) -> bool: ...
    def __int__(self) -> int: ...
    def __float__(self) -> float: ...
    def __complex__(self) -> complex: ...
    def __index__(self) -> int: ...
    def __hash__(self) -> int: ...
    def __neg__(self) -> Array: ...
    def __pos__(self) -> Array: ...
    def __abs__(self) -> Array: ...
    def __invert__(self) -> Array: ...
    def __eq__(self, other: Operand) -> Array: ...  # type: ignore[override]
    def __ne__(self, other: Operand) -> Array: ...  # type: ignore[override]
    def __lt__(self, other: Operand) -> Array: ...
    def __le__(self, other: Operand) -> Array: ...
    def __gt__(self, other: Operand) -> Array: ...
    def __ge__(self, other: Operand) -> Array: ...
    def __divmod__(self, other: Operand) -> tuple[Array, Array]: ...
    def __rdivmod__(self, other: Operand) -> tuple[Array, Array]: ...
    def __add__(self, other: Operand) -> Array: ...
    def __radd__(self, other: Operand) -> Array: ...
    def __iadd__(self, other: Operand) -> Self: ...
    def __sub__(self, other: Operand) -> Array: ...
    def __rsub__(self, other: Operand) -> Array: ...
    def __isub__(self, other: Operand) -> Self: ...
    def __mul__(self, other: Operand) -> Array: ...
    def __rmul__(self, other: Operand) -> Array: ...
    def __imul__(self, other: Operand) -> Self: ...
    def __truediv__(self, other: Operand) -> Array: ...
    def __rtruediv__(self, other: Operand) -> Array: ...
    def __itruediv__(self, other: Operand) -> Self: ...
    def __floordiv__(self, other: Operand) -> Array: ...
    def __rfloordiv__(self, other: Operand) -> Array: ...
    def __ifloordiv__(self, other: Operand) -> Self: ...
    def __mod__(self, other: Operand) -> Array: ...
    def __rmod__(self, other: Operand) -> Array: ...
    def __imod__(self, other: Operand) -> Self: ...
    def __pow__(self, other: Operand) -> Array: ...
    def __rpow__(self, other: Operand) -> Array: ...
    def __ipow__(self, other: Operand) -> Self: ...
    def __matmul__(self, other: Operand) -> Array: ...
    def __rmatmul__(self, other: Operand) -> Array: ...
    def __imatmul__(self, other: Operand) -> Self: ...
    def __and__(self, other: Operand) -> Array: ...
    def __rand__(self, other: Operand) -> Array: ...
    def __iand__(self, other: Operand) -> Self: ...
    def __or__(self, other: Operand) -> Array: ...
    def __ror__(self, other: Operand) -> Array: ...
    def __ior__(self, other: Operand) -> Self: ...
    def __xor__(self, other: Operand) -> Array: ...
    def __rxor__(self, other: Operand) -> Array: ...
    def __ixor__(self, other: Operand) -> Self: ...
    def __lshift__(self, other: Operand) -> Array: ...
    def __rlshift__(self, other: Operand) -> Array: ...
    def __ilshift__(self, other: Operand) -> Self: ...
    def __rshift__(self, other: Operand) -> Array: ...
    def __rrshift__(self, other: Operand) -> Array: ...
    def __irshift__(self, other: Operand) -> Self: ...

@final
class Elementwise:
    """One row of ops.def. It takes `out` and `dtype`, and declines other keywords."""

    __name__: str
    numpy_name: str
    nin: int
    def __call__(self, *operands: Operand, **kwargs: Any) -> Array: ...

# By the `name` column.
elementwise: dict[str, Elementwise]
# The rows for which NumPy has no ufunc.
special: dict[str, Elementwise]

@final
class Function:
    """Calls `native`, and `otherwise` with the same arguments if that declines: by returning
    NotImplemented, by raising Unsupported, or by having no parameter for an argument. Without
    `otherwise` the result is then NotImplemented.

    `accepts(count of positional arguments, keywords)` can decline a call beforehand. If it
    `stands_for` a function of NumPy's that has a shortcut in C, that is tried first.
    """

    def __new__(
        cls,
        native: Callable[..., Any],
        otherwise: Callable[..., Any] = ...,
        *,
        accepts: Callable[[int, tuple[str, ...] | None], bool] = ...,
        stands_for: Any = None,
    ) -> Self: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

@final
class Method:
    """The same, bound to an instance as a Python function would be."""

    def __new__(
        cls,
        native: Callable[..., Any],
        otherwise: Callable[..., Any] = ...,
        *,
        stands_for: Any = None,
    ) -> Self: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

def warn(message: str, category: type[Warning], /) -> None:
    """Warns at the line that called into the package."""

def caller() -> FrameType | None:
    """The frame of that line."""

def set_hooks(
    *,
    ufunc: Callable[..., Any],
    function: Callable[..., Any],
    method: Callable[[str], Callable[..., Any]],
    operator: Callable[[str, Any, Any], Any],
    reduce: Callable[..., Any],
    functions: dict[Any, Callable[..., Any]],
) -> None:
    """Name the Python code that takes over where C stops.

    ufunc(ufunc, method, *inputs, **kwargs): whatever `__array_ufunc__` gets, other than a plain
        call (with at most `out`) of `matmul` or a row of ops.def on operands that we can hold.
        NumPy's calls that give float16 come here too.
    function(function, types, args, kwargs): whatever `__array_function__` gets, unless `functions`
        maps it to an implementation and that does not decline.
    method(name): gives what takes over a declined call of that method or subscript.
    operator(name, left, right): an operator, such as "add" or "iadd", that the core leaves.
    reduce(name, x, **kwargs): see Array.sum; every argument given arrives by keyword.
    """

# Making arrays.

def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: Any = None,
    copy: bool | None = None,
) -> Array:
    """The public function. An Array is moved to `device` if one is given."""

def operand(obj: Operand, /) -> Array:
    """An Array as it is, a NumPy array in shared memory if it can be, anything else converted."""

def plain(obj: Operand, /) -> Array:
    """The same for a native function. It declines a type that has a say in NumPy's functions, such
    as a masked array, and a NumPy array whose memory cannot be shared."""

def is_output(obj: Any, /) -> bool:
    """Whether it is an Array other than a scalar, or a NumPy array that `plain` takes."""

def empty(shape: Shape, dtype: DTypeLike, device: Any, /) -> Array: ...
def full(shape: Shape, value: Operand, dtype: DTypeLike, device: Any, /) -> Array:
    """Lazy and in C order. `value` is broadcast and cast."""

def iota(length: int, device: Any, /) -> Array:
    """0, 1, 2, ... as int64; lazy."""

# Views.

def view(
    x: Array, shape: Sequence[int], strides: Sequence[int], offset: int, writable: bool, /
) -> Array:
    """Any view of x's memory, checked against its bounds. Strides and offset are in bytes, the
    offset from x's first element."""

def reinterpret(x: Array, dtype: DTypeLike, /) -> Array:
    """ndarray.view(dtype)."""

def broadcast_to(x: Array, shape: Shape, /) -> Array: ...

# Work. All of it is recorded lazily unless it is small or touches shared memory.

def sum(a: Operand, /, *args: Any, **kwargs: Any) -> Array: ...
def prod(a: Operand, /, *args: Any, **kwargs: Any) -> Array: ...
def mean(a: Operand, /, *args: Any, **kwargs: Any) -> Array: ...
def min(a: Operand, /, *args: Any, **kwargs: Any) -> Array: ...
def max(a: Operand, /, *args: Any, **kwargs: Any) -> Array: ...
def argmin(a: Operand, /, *args: Any, **kwargs: Any) -> Array: ...
def argmax(a: Operand, /, *args: Any, **kwargs: Any) -> Array: ...
def any(a: Operand, /, *args: Any, **kwargs: Any) -> Array: ...
def all(a: Operand, /, *args: Any, **kwargs: Any) -> Array: ...
def scan(
    name: Literal["sum", "prod", "min", "max"], x: Array, axis: int, dtype: DTypeLike, /
) -> Array:
    """The inclusive running reduction of x cast to `dtype`."""

def concat(arrays: Sequence[Operand], axis: int, /) -> Array:
    """Promotes, checks shapes, and fuses with its neighbours."""

def roll(x: Array, shift: int, axis: int, /) -> Array: ...
def take(x: Array, positions: Array, axis: int, /) -> Array:
    """Indexes one axis by integers, and gives C order."""

def ordered_like(x: Array, model: Array, /) -> Array:
    """A new result in the memory order of `empty_like(model)`: itself, or else a pending copy."""

def ordered_as_ufunc(x: Array, /, *operands: Operand) -> Array:
    """The same in the order of a ufunc of up to three operands; with none, in C order."""

def matmul(a: Operand, b: Operand, /) -> Array:
    """numpy.matmul, with vectors and broadcast batches."""

def interp(x: Array, xp: Array, fp: Array, /) -> Array:
    """numpy.interp, for two or more knots that are known to ascend."""

def correlate(a: Array, taps: Array, leads: bool, count: int, /) -> Array:
    """See vcl_correlate."""

def factor_matrices(option: int, matrices: Array, sides: Array, /) -> Array:
    """See vcl_factor_matrices."""

def sparse_product(
    values: Array, indices: Array, starts: Array, dense: Array, fuses: bool, /
) -> Array:
    """See vcl_sparse_product."""

def factor_incompletely(
    values: NDArray[Any], indices: NDArray[Any], starts: NDArray[Any], /
) -> None:
    """See vcl_ilu_factor."""

def use_lapack_loops(*ufuncs: object) -> bool:
    """Gives the host its worker for `factor`, from the ufuncs of each vcl_factor_option."""

def factor_may_move(matrix: Array, sides: Array, /) -> bool:
    """See vcl_factor_may_move."""

def factor(option: int, matrix: Array, sides: Array, /) -> Array:
    """See vcl_factor."""

def flatnonzero(x: Array, /) -> Array: ...
def searchsorted(sorted: Array, values: Array, right: bool, /) -> Array: ...
def sort(x: Array, positions: bool, stable: bool, /) -> Array:
    """Sorts along the last axis: ascending, with NaN last."""

def tally(
    reduction: str, positions: Array, values: Operand, start: Array, bins: int, wraps: bool, /
) -> tuple[Array, int]:
    """The bins after the "sum", "min" or "max" of each value into the one at its position, and the
    highest position. That is -1 if they are not to be used; see ir/kinds/statistics.h."""

def place(x: Array, edges: Operand, /) -> Array:
    """The int32 bin of each element, as a vector. What is in none gets the number of bins."""

def select_ranks(rows: Array, ranks: Operand, spreads_nan: bool, /) -> Array:
    """As float64, what sorting each row would put at its ascending ranks, or at shared ones."""

def partition(rows: Array, ranks: Operand, as_numpy: bool, /) -> Array:
    """Partitions each row at the ascending ranks: in any valid order, or in NumPy's."""

def fold_segments(reduction: str, x: Array, starts: Array, /) -> Array: ...
def use_fourier_loops(*ufuncs: np.ufunc) -> bool:
    """Gives the host its worker for `fourier`, if the ufuncs have the loops that it needs."""

def fourier(x: Array, axis: int, others: int, length: int, option: int, /) -> Array:
    """Transforms an axis and the `others` just before it; see csrc/routines/fourier.h."""

def launch(*arrays: Any) -> None:
    """`compute`, without waiting for a device."""

def compute(*arrays: Any) -> None:
    """The public function."""

# Random numbers. `owner` is a PCG64 or a RandomState on MT19937, and `lock` is its lock.

def draw(
    request: tuple[int, DTypeLike, float, float, int, int],
    shape: Shape,
    device: Any,
    owner: Any,
    lock: Any,
    /,
) -> Array:
    """Draws, and advances the generator. `request` is a `_random.requests.Request`."""

def learn_normals(normal64: int, normal32: int, /) -> None:
    """Takes the addresses of NumPy's C functions for one standard normal."""

# NumPy's side of the fence.

def share(x: Array, writable: bool, /) -> NDArray[Any]:
    """x's own memory, on the host. While the result or a view of it lives, operations on x run at
    once. Sharing a scalar gives a copy."""

def holder(x: Array, /) -> str | None:
    """The id of a device that holds x, or one of its inputs, while the host does not."""

def may_overlap(x: Array, y: Array, /) -> bool:
    """Whether they are views of the same memory, whichever parts of it they show."""

def adopt(array: NDArray[Any], device: Any, private: bool = False, /) -> Array | None:
    """Wraps what NumPy returned, without a copy where it can; None for a dtype we cannot hold.

    A view of what `share` gave becomes a view of that Array. Other memory is shared, unless the
    caller knows that nobody else can reach it and says `private`.
    """

def call_numpy(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    written: int,
    report: Callable[[float, int, float], None] | None,
    /,
) -> Any:
    """Calls `function` with our arrays shared, and adopts its results, pinned as the arguments are.

    Positional arguments after the first `written` are read-only, unless that is negative. `report`
    gets the call's seconds, bytes and start.
    """

def fallback_policy() -> str:
    """PYVCL_FALLBACK, or "" if it is not set."""

# The front end.

@final
class Site:
    """The constant through which a line of rewritten code calls the hooks, its methods."""

    scope: Any
    def __new__(
        cls,
        scope: object,
        line: int,
        names_packages: bool,
        is_whole_program: bool,
        statement: object = None,
        tells_ending: bool = False,
        makes_forecasts: bool = False,
        /,
    ) -> Self: ...
    def leave(self, has_failed: bool, /) -> None:
        """Finishes all of this thread's work."""

@final
class Accelerated:
    """What `accelerate` returns. It can be called once it has been defined."""

    _callee: Any
    _site: Any
    def _define(self, callee: Callable[..., Any], site: Site, /) -> None: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

@final
class Model:
    """What the front end knows of a callable; see `_accelerate/models.py`. It is never freed."""

    def __new__(
        cls,
        action: str,
        uses: str = "r",
        *,
        sizing: str = "broadcast",
        native: bool = False,
        only_on_device: bool = False,
        warns: bool = False,
        writes_all: bool = False,
        searches: bool = False,
        takes_memmap: bool = False,
        ufunc: np.ufunc | None = None,
        substitute: Callable[..., Any] | None = None,
        gives_view: Callable[..., bool] | None = None,
    ) -> Self: ...

def loop_texts() -> tuple[str, str, str, str, str]:
    """kernels/loop.h and loop_helpers.h, and the integer, real and complex helpers."""

def use_distributions(
    bounded: int, normal: int, exponential: int, has_normal: int, kept_normal: int, /
) -> None:
    """Takes the addresses of three of NumPy's C functions, and two offsets in a RandomState."""

def try_loop_draws(
    generator: object, source: object, is_legacy: bool, most: int, /
) -> tuple[float, float, float, int]:
    """Takes back some draws, and then gives a uniform, a normal, an exponential and an integer."""

def op_expression(numpy_name: str, dtype: int, /) -> str | None:
    """An operation's text in ops.def, for a place in DTYPES."""

def compile_loops_eagerly(flag: bool, /) -> None:
    """For tests: every loop is compiled at its first head, and waited for."""

def install_front_end(
    *,
    rewrite: Callable[[Any, Any, bool], tuple[CodeType, tuple[str, ...]] | None],
    classify: Callable[[Any], Model | None],
    read_policy: Callable[[object], tuple[bool, bool, bool, int]],
    warn_of_fault: Callable[[int, int, int, int, Any, tuple[Any, ...], Any], None],
    report: Callable[[Any, object, float, int, float], None],
    object_to: Callable[[Any, object], None],
    models: dict[object, Model],
    inert_types: set[type],
    container_types: set[type],
    adaptor_types: set[type],
    memmap: type,
    error_state: ContextVar[Any],
    warnings: ModuleType,
    originals: dict[str, dict[str, Any]],
    loops: tuple[Callable[..., Any], ...],
) -> None:
    """Call once. `originals` has the namespaces of some modules, before a program changes them."""

def large_size(elements: int = ..., /) -> None:
    """The least work that accelerated code gives to the engine. Tests can set another."""

# Devices and settings.

def devices(starts_opencl: bool = True, /) -> list[tuple[str, str, str, int, str, bool]]:
    """(id, kind, name, memory, extensions, has float64) of each device."""

def survey_drivers() -> tuple[bytes, bytes, list[tuple[bytes, bytes, str, bytes, list[str]]]]:
    """The fields of `_devices.DriverSurvey`, with empty bytes for None. Starts OpenCL."""

def resolve_device(device: Any, /) -> str:
    """The id that a name or Device stands for, or "auto". Raises ValueError for a name that can
    never be right, and DeviceError for a device that is not here."""

def has_float64(device: Any, /) -> bool:
    """Whether work with this pin, under the settings in force, may use float64."""

def workers() -> list[tuple[str, str, str | None]]:
    """(name, device id, library) of each worker that multiplies matrices."""

def find_library(name: str, /) -> tuple[str, str, str | None]:
    """The same for a device's library of any kind. DeviceError says why it is absent or unfit."""

@final
class Settings:
    """What `use` and `profile` have in force. None inherits from the current settings.

    `log` is called with (kind, device id, worker, seconds, bytes, compiled, start) after each task.
    `library` forces a worker of any kind, in the place of `blas`; see `find_library`.
    """

    def __new__(
        cls,
        device: Any = None,
        blas: str | None = None,
        threads: int | None = None,
        log: Callable[..., None] | None = None,
        library: str | None = None,
    ) -> Self: ...
    @property
    def log(self) -> Callable[..., None] | None: ...

# Unset outside `use` and `profile`, where PYVCL_DEVICE and PYVCL_BLAS apply.
settings: ContextVar[Settings]

def shutdown() -> None:
    """Drains the devices; for atexit."""

# Tuning. `device` is the id of an OpenCL device.

def cache_folder() -> str | None:
    """It need not exist. None if the environment names none, and nothing is stored."""

def opencl_parameters(device: str, /) -> dict[str, int]:
    """The parameters that replace the device's defaults."""

def set_opencl_parameters(device: str, parameters: dict[str, int], save: bool, /) -> None:
    """Puts these, and no others, in force; if `save`, for later processes too."""

def load_opencl_parameters(device: str, /) -> None:
    """Reads the stored parameters, if there are any, as is done when OpenCL starts."""

def opencl_counters(device: str, /) -> dict[str, int]:
    """For tests: vcl_cl_memory_counters and vcl_cl_program_counters by field."""

# Placement. A device's index is 0 for the host and N + 1 for "opencl:N".

def explain(x: Array, /) -> list[dict[str, Any]]:
    """The tasks that would evaluate x. Starts OpenCL."""

def prices(index: int, changes: dict[str, float] = ..., store: bool = False, /) -> dict[str, float]:
    """A device's prices in seconds, after any changes. `store` keeps them for later processes."""

def before_fork() -> None:
    """Copies back what "auto" put on a device, and waits until no driver call is under way.

    Until `after_fork`, no thread releases the GIL in the middle of a write.
    """

def after_fork() -> None: ...

# The user's own kernels. A `description` is (name, parameters, prints, compiled).

class Launcher:
    """Makes the calls. It asks `self._build(device id)` for the kernel, once for each device."""

    def __init__(
        self, name: str, extensions: bytes = ..., may_need_float64: bool = False, /
    ) -> None:
        """`extensions` are each terminated. Without that argument it runs on the host."""

    def __call__(
        self, *args: Any, size: Shape, local: Shape | None = None, device: Any = None
    ) -> None: ...
    def _default_device(self) -> str: ...

class Texture:
    """An array that nobody else has, and a device's copy of it as an image."""

    def __new__(cls, contents: Array, /) -> Self: ...
    @property
    def _contents(self) -> Array: ...

def opencl_driver(device: str, /) -> str:
    """Names the device, its driver and their versions."""

def opencl_program(device: str, source: str, options: str, /) -> tuple[object, bool]:
    """The built program, and whether it came from the compiler rather than a cache."""

def describe_program(program: object, /) -> str:
    """See vcl_cl_custom_describe."""

def opencl_kernel(
    description: tuple[Any, ...], program: object, ignores_groups: bool, may_divide: bool, /
) -> object: ...
def host_kernel(description: tuple[Any, ...], entry: int, /) -> object:
    """`entry` is the address of a vcl_host_entry."""

def cache_read(key: str, /) -> bytes | None:
    """From the kernel cache; None if the entry is missing, damaged or untrusted."""

def cache_write(key: str, value: bytes, limit: int, /) -> None:
    """Then trims the cache to `limit` bytes. A cache that cannot be written is no failure."""

# For tests.

def await_background() -> dict[str, Any]:
    """Waits for the background thread. Gives `credit`, `started` and the mask `candidates`."""

def pretend_candidates(mask: int, /) -> None:
    """Lets "auto" use exactly these devices, and makes it forget all but their prices."""

def fake_clock(step: float, skip: float = 0, /) -> None:
    """Makes everything that the chooser times take `step` seconds; if negative, its real time.
    The clock also jumps ahead by `skip`."""

def limit_memory(device: Any, total: int, largest_buffer: int, /) -> None: ...
def counters() -> dict[str, int]:
    """The pool's counters; `nodes`, `storages`, `assembled_pages`, `broken_relays`, `loans`,
    `plans_made`, `plan_bytes`, `compiler_runs` and `shared_loops`."""

def is_pending(x: Array, /) -> bool: ...
def simd_levels() -> list[str]: ...
def simd_level(name: str | None = None, /) -> str:
    """Sets the host's instruction set if one is named; returns the one in use."""

def fail_allocation(after: int, /) -> int: ...
