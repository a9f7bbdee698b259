"""ONNX Runtime's options and providers, under its names."""

import enum
import numbers
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import SupportsIndex, TypeAlias

from kiln._error import Error

CPU_PROVIDER = "CPUExecutionProvider"

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, object]]]


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass(slots=True)
class SessionOptions:
    """`intra_op_num_threads` is honoured. The other fields steer ONNX Runtime's own machinery, and change no answer."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _dimensions: dict[str, int] = field(default_factory=dict, init=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise Error(f"the session's options have no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: SupportsIndex) -> None:
        """Fixes every input dimension of that name."""
        if not isinstance(size, numbers.Integral) or not 0 <= int(size) < 2**63:
            raise Error(f"the dimension {name!r} cannot be {size!r}, which is not a size")
        self._dimensions[name] = int(size)


@dataclass(slots=True)
class RunOptions:
    """`terminate` stops a run from starting. The rest has no effect."""

    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise Error(f"the run's options have no entry {key!r}")
        return self._entries[key]


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """Kiln keeps no log."""


def check_providers(providers: Providers | None) -> None:
    """Kiln runs on the CPU, so a list must allow that."""
    if isinstance(providers, str):
        providers = [providers]
    names = [provider if isinstance(provider, str) else provider[0] for provider in providers or [CPU_PROVIDER]]
    missing = ", ".join(name for name in names if name != CPU_PROVIDER)
    if CPU_PROVIDER not in names:
        raise Error(f"{missing} is not available: add {CPU_PROVIDER} to the providers to run on the CPU")
    if names[0] != CPU_PROVIDER:
        warnings.warn(f"{missing} is not available, so the model runs on the CPU", stacklevel=3)


def warn_of_unwritten_files(options: SessionOptions) -> None:
    for name in ("enable_profiling", "optimized_model_filepath"):
        if getattr(options, name):
            warnings.warn(f"SessionOptions.{name} has no effect, and no file is written", stacklevel=3)
