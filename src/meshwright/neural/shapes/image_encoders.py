"""From pictures to maps of features and to codes."""

from itertools import pairwise

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from meshwright.errors import InputError
from meshwright.neural.data.views import SIZE
from meshwright.neural.shapes.batch import Given

RESNET = "timm/resnet18.a1_in1k"


class ImageEncoder(nn.Module):
    """A subclass has `maps`. The code of several views is the mean of theirs."""

    def __init__(self, size: int, channels: list[int], last_side: int) -> None:
        super().__init__()
        self.channels = channels
        self.head = nn.Sequential(
            nn.Linear(channels[-1] * last_side**2, size, bias=False), nn.BatchNorm1d(size)
        )

    def maps(self, pictures: Tensor) -> list[Tensor]:
        """(N, 2, SIZE, SIZE) to maps with `channels`, each half the size of the one before."""
        raise NotImplementedError

    def look(self, given: Given) -> tuple[Tensor, list[Tensor]]:
        """(B, V, size) a code for each view, and (B V, C, H, W) maps."""
        pictures = given.images
        maps = self.maps(pictures.flatten(0, 1).contiguous(memory_format=torch.channels_last))
        return self.head(maps[-1].flatten(1)).unflatten(0, pictures.shape[:2]), maps

    def forward(self, given: Given) -> Tensor:
        return self.look(given)[0].mean(1)


class SmallCnn(ImageEncoder):
    def __init__(self, size: int, width: int) -> None:
        super().__init__(size, [width // 4, width // 2, width, 2 * width], SIZE // 16)
        self.stages = nn.ModuleList(
            nn.Sequential(nn.Conv2d(a, b, 3, 2, 1, bias=False), nn.BatchNorm2d(b), nn.ReLU())
            for a, b in pairwise([2, *self.channels])
        )

    def maps(self, pictures: Tensor) -> list[Tensor]:
        return [pictures := stage(pictures) for stage in self.stages]


class ResNet18(ImageEncoder):
    """Its layers have the names that the published weights use. Only the last stage learns."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__(size, [64, 128, 256, 512], SIZE // 32)
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(a, b), _Block(b, b)) for a, b in pairwise([64, *self.channels])
        )
        for early in (self.conv1, self.bn1, self.layer1, self.layer2, self.layer3):
            early.requires_grad_(False)

    def load_pretrained(self) -> None:
        try:
            weights = load_file(hf_hub_download(RESNET, "model.safetensors"))
        except Exception as error:
            raise InputError(f"resnet18 needs {RESNET} from Hugging Face: {error}") from error
        own = self.state_dict()
        self.load_state_dict({k: own[k] if k.startswith("head.") else weights[k] for k in own})

    def maps(self, pictures: Tensor) -> list[Tensor]:
        on_white = pictures[:, :1] + 1 - pictures[:, 1:]
        mean, deviation = on_white.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        hidden = self.conv1((on_white - mean[:, None, None]) / deviation[:, None, None])
        hidden = functional.max_pool2d(self.bn1(hidden).relu(), 3, 2, 1)
        stages = self.layer1, self.layer2, self.layer3, self.layer4
        return [hidden := stage(hidden) for stage in stages]


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(after), nn.BatchNorm2d(after)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend(
                [nn.Conv2d(before, after, 1, 2, bias=False), nn.BatchNorm2d(after)]
            )

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = self.bn2(self.conv2(self.bn1(self.conv1(inputs)).relu()))
        return (hidden + self.downsample(inputs)).relu()
