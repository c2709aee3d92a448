"""This Python's PyTorch and its GPU. Run as a program, it describes them in JSON."""

import json
import sys
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path

from gpu_check.process import PartError, UnusableError, run

OLDEST_TORCH = (2, 11)


@dataclass(frozen=True)
class Host:
    torch_version: str
    torch_folder: str
    cuda_version: str | None
    # "cuda", or "cpu" where that stands in.
    device: str
    device_name: str = "the CPU, standing in for a GPU"
    free_gigabytes: float | None = None


def examine(device: str) -> Host:
    try:
        import torch
    except ImportError as error:
        raise UnusableError(
            f"{sys.executable} has no PyTorch ({error}); name a Python with it in HONE_PYTHON"
        ) from error
    version, folder = str(torch.__version__), str(Path(torch.__file__).parent)
    if tuple(map(int, version.split(".")[:2])) < OLDEST_TORCH:
        oldest = ".".join(map(str, OLDEST_TORCH))
        raise UnusableError(f"PyTorch {version} is too old; the check needs {oldest} or later")
    cuda = torch.version.cuda
    if device == "cpu":
        return Host(version, folder, cuda, device)
    if cuda is None:
        raise UnusableError(f"no usable GPU: PyTorch {version} was built without CUDA")
    # A GPU that is too old for the wheel is found, and fails only at its first kernel.
    with warnings.catch_warnings(record=True) as caught:
        try:
            torch.ones(1, device=device).add_(1).item()
        except RuntimeError as error:
            reasons = [str(error).splitlines()[0], *(str(each.message) for each in caught)]
            reason = " ".join(" ".join(reasons).split())
            raise UnusableError(f"no usable GPU for PyTorch {version}: {reason}") from error
    free_bytes, _ = torch.cuda.mem_get_info()
    return Host(version, folder, cuda, device, torch.cuda.get_device_name(), free_bytes / 1e9)


def find_host(device: str, logs: Path, seconds: float) -> Host:
    """Looks in another process, since a driver can hang and a CUDA context would stay."""
    answer = logs / "host.json"
    try:
        run([sys.executable, "-m", __name__, device], logs / "host.log", seconds, answer)
    except PartError as error:
        raise UnusableError(f"PyTorch did not start: {error}") from error
    found = json.loads(answer.read_text().splitlines()[-1])
    if "refusal" in found:
        raise UnusableError(found["refusal"])
    return Host(**found)


if __name__ == "__main__":
    try:
        print(json.dumps(asdict(examine(sys.argv[1]))))
    except UnusableError as refusal:
        print(json.dumps({"refusal": str(refusal)}))
