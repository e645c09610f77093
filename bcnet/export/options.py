"""How a model is exported. Needs no NumPy, so that `--help` is instant."""

from dataclasses import dataclass

from bcnet.errors import BcnetError

QUANTIZATIONS = ("none", "float16", "int8")


@dataclass(frozen=True, kw_only=True)
class LiteRTOptions:
    """What only a `.tflite` file offers."""

    quantize: str = "none"
    donkey: bool = False
    """Take and give what Donkey Car's `tflite_linear` pilot does."""

    def __post_init__(self) -> None:
        if self.quantize not in QUANTIZATIONS:
            raise BcnetError(
                f"quantize must be one of {', '.join(QUANTIZATIONS)}, not {self.quantize!r}"
            )
