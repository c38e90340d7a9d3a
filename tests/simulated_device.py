"""An Apple GPU stood in for by the CPU, with the rules that break code which only ever ran on a CPU."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("mps")
# These may be given tensors from two devices.
_CROSSING = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "expand_as", "view_as", "reshape_as"}


class DeviceError(AssertionError):
    """No `except RuntimeError` in the code under test hides it."""


def is_on_device(value):
    """The mark is on the storage, so that views and parameters share it."""
    return isinstance(value, Tensor) and hasattr(value.untyped_storage(), "is_simulated")


def _names_device(value):
    return isinstance(value, str | torch.device) and str(value).partition(":")[0] == DEVICE.type


def _marked(value):
    if isinstance(value, Tensor):
        if value.dtype == torch.float64:
            raise DeviceError("the device has no float64")
        value.untyped_storage().is_simulated = True
    return value


def _check_together(name, args, tensors):
    """A scalar may stay on the CPU, and so may an index and what is assigned to it."""
    if name in ("__getitem__", "__setitem__"):
        strays = not is_on_device(args[0]) and any(is_on_device(t) and t.ndim for t in tree_leaves(args[1]))
    else:
        strays = name not in _CROSSING and any(t.ndim and not is_on_device(t) for t in tensors)
    if strays:
        raise DeviceError(f"{name} was given tensors on two devices")


class SimulatedDevice(TorchFunctionMode):
    """Raises `DeviceError` for mixed devices, float64, a CPU generator, or `.numpy()` of a device tensor."""

    def __init__(self):
        super().__init__()
        self.calls = 0  # that ran on the device

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name == "__get__":
            return DEVICE if func.__self__ is Tensor.device and is_on_device(args[0]) else func(*args)
        if name in ("device", "_parse_to"):
            return func(*args, **kwargs)
        if name in ("to", "cpu", "type_as"):
            return self._moved(func, args, kwargs)
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        reads_device, target = any(map(is_on_device, tensors)), kwargs.get("device")
        if reads_device and name in ("numpy", "__array__"):
            raise DeviceError("a device tensor was read by NumPy")
        if reads_device and target is None:
            _check_together(name, args, tensors)
        if not (reads_device if target is None else _names_device(target)):
            return func(*args, **kwargs)
        if kwargs.get("generator") is not None:
            raise DeviceError(f"{name} was given a CPU generator for the device")
        self.calls += 1
        result = func(*args, **kwargs if target is None else kwargs | {"device": "cpu"})
        if name == "as_tensor":  # which would share its argument's memory
            result = result.clone()
        stays = name in ("copy_", "__getitem__") and not is_on_device(args[0])
        for leaf in () if stays else tree_leaves(result):
            _marked(leaf)
        return result

    def _moved(self, func, args, kwargs):
        source, rest = args[0], [*args[1:], *kwargs.values()]
        places = [value for value in rest if isinstance(value, str | torch.device | Tensor)]
        if func.__name__ == "cpu" or places:
            to_device = any(_names_device(place) or is_on_device(place) for place in places)
        else:
            to_device = is_on_device(source)
        args, kwargs = tree_map(lambda value: "cpu" if _names_device(value) else value, (args, kwargs))
        result = func(*args, **kwargs)
        if result is source and to_device != is_on_device(source):
            result = result.clone()
        return _marked(result) if to_device else result
