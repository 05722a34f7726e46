"""The settings of one communicator."""

import os
from collections.abc import Sequence
from typing import TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
NativeConfig: TypeAlias = tuple[bytes, str | None, float, str | None, str | None, bool]


class Config(TypedDict, total=False):
    """As cccConfig_t. What is left out comes from the environment."""

    bundles: Path | Sequence[Path]
    schedule: str | None
    timeout: float
    device: str | None
    node: str | None
    reproducible: bool


def to_native(config: Config) -> NativeConfig:
    if unknown := config.keys() - Config.__optional_keys__:
        known = ", ".join(Config.__annotations__)
        raise TypeError(f"there is no setting {min(unknown)!r}; there are {known}")
    if not config.get("timeout", 1) > 0:
        raise ValueError(f"timeout is {config['timeout']}, but must be positive")
    bundles = config.get("bundles", ())
    paths = [bundles] if isinstance(bundles, str | os.PathLike) else bundles
    return (
        b":".join(map(os.fsencode, paths)),
        config.get("schedule"),
        config.get("timeout", 0.0),
        config.get("device"),
        config.get("node"),
        config.get("reproducible", False),
    )
