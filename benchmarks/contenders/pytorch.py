"""PyTorch with DataLoader workers, channels-last, autocast, fused Adam and `torch.compile`."""

from collections.abc import Callable

import numpy as np
import torch
from PIL import Image
from torch import nn

from bcnet import hardware
from bcnet.models.networks import NETWORKS
from benchmarks.contenders.work import BATCH, Figures, Work, drain, has_bfloat16, rate, steady_rate

_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class _Crops(torch.utils.data.Dataset):
    def __init__(self, work: Work) -> None:
        self._work = work

    def __len__(self) -> int:
        return len(self._work)

    def __getitem__(self, number: int) -> tuple[np.ndarray, np.float32]:
        view = self._work.view
        image = np.array(Image.open(self._work.paths[number]))
        return image[view.top : view.bottom : view.stride, :: view.stride], self._work.angles[
            number
        ]


def _loader(
    work: Work, batch: int, workers: int, drop_last: bool = False
) -> torch.utils.data.DataLoader:
    return torch.utils.data.DataLoader(
        _Crops(work),
        batch,
        shuffle=True,
        num_workers=workers,
        persistent_workers=True,
        pin_memory=_DEVICE == "cuda",
        drop_last=drop_last,
    )


def _network(work: Work) -> nn.Module:
    network = NETWORKS[work.network]
    layers: list[nn.Module] = []
    for layer in network.convolutions:
        layers += [nn.LazyConv2d(layer.filters, layer.size, layer.strides), nn.ReLU(inplace=True)]
        layers += [nn.MaxPool2d(2)] * layer.pooled
    layers.append(nn.Flatten())
    for dense in network.head:
        layers += [nn.Dropout(0.2)] * dense.dropout_first
        layers += [nn.LazyLinear(dense.units), nn.ReLU(inplace=True)]
    model = nn.Sequential(*layers, nn.LazyLinear(1))
    model(torch.zeros(1, 3, *work.view.shape[:2]))
    return model.to(_DEVICE, memory_format=torch.channels_last)


def _warm_step(work: Work, batch: int, compiled: bool) -> Callable[..., torch.Tensor]:
    """A step on half a batch and its mirror images. Compiling it is not counted."""
    torch.backends.cudnn.benchmark = True
    model = _network(work)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def loss_of(crops: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
        images = torch.cat([crops, crops.flip(2)]).permute(0, 3, 1, 2)
        with torch.autocast(_DEVICE, torch.bfloat16, enabled=_DEVICE == "cuda" or has_bfloat16()):
            steering = model(images / 128 - 1)
        return nn.functional.mse_loss(steering.float()[:, 0], torch.cat([angles, -angles]))

    forward = torch.compile(loss_of) if compiled else loss_of

    def step(*tensors: torch.Tensor) -> torch.Tensor:
        optimizer.zero_grad()
        loss = forward(*(tensor.to(_DEVICE, non_blocking=True) for tensor in tensors))
        loss.backward()
        optimizer.step()
        return loss.detach()

    step(*_constant(work, batch))
    return step


def _constant(work: Work, batch: int) -> tuple[torch.Tensor, torch.Tensor]:
    crops = torch.randint(0, 255, (batch // 2, *work.view.shape), dtype=torch.uint8)
    return crops.to(_DEVICE), torch.randn(batch // 2).to(_DEVICE)


def fit(recording: str, network: str, epochs: int, compiled: bool) -> Figures:
    work = Work(recording, network)
    step = _warm_step(work, BATCH, compiled)
    # On a CPU the workers compete with the step for cores.
    workers = hardware.cores() if _DEVICE == "cuda" else max(1, hardware.cores() // 4)
    loader = _loader(work, BATCH // 2, workers, drop_last=True)

    def run() -> None:
        losses = [step(*batch) for _ in range(epochs) for batch in loader]
        float(losses[-1])

    return rate(len(loader) * BATCH * epochs, run)


def step(recording: str, network: str, batch: int, compiled: bool) -> Figures:
    work = Work(recording, network)
    one_step, tensors = _warm_step(work, batch, compiled), _constant(work, batch)
    steps = 50 if _DEVICE == "cuda" else 1
    return steady_rate(steps * batch, lambda: float([one_step(*tensors) for _ in range(steps)][-1]))


def input_alone(recording: str, epochs: int) -> Figures:
    work = Work(recording)
    loader = _loader(work, BATCH, hardware.cores())
    return rate(len(work) * epochs, lambda: drain(loader, epochs))
