"""Distributions of codes."""

import torch
from torch import Tensor, nn
from torch.distributions import Categorical, MultivariateNormal
from torch.func import functional_call


def drawn(moments: Tensor) -> tuple[Tensor, Tensor]:
    """From (B, 2 code) means and log variances: codes, and their mean divergence from N(0, I)."""
    mean, log_variance = gaussian(moments)
    divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(1).mean() / 2
    return mean + torch.randn_like(mean) * (log_variance / 2).exp(), divergence


def gaussian(moments: Tensor) -> tuple[Tensor, Tensor]:
    """The means and log variances. The spread starts small, or the decoder would ignore codes."""
    mean, spread = moments.float().chunk(2, 1)
    return mean, (spread - 3).clamp(-10, 4)


def frozen(module: nn.Module, inputs: Tensor) -> Tensor:
    """Its output, with gradients for the inputs and none for its weights."""
    return functional_call(module, {k: v.detach() for k, v in module.named_parameters()}, inputs)


class Mixture(nn.Module):
    """Gaussians with full covariances, fitted to codes by expectation maximisation."""

    shares: Tensor
    means: Tensor
    roots: Tensor

    def __init__(self, size: int, count: int = 16) -> None:
        super().__init__()
        self.register_buffer("shares", torch.ones(count) / count)
        self.register_buffer("means", torch.zeros(count, size))
        self.register_buffer("roots", torch.eye(size).repeat(count, 1, 1))

    def fit(self, codes: Tensor) -> None:
        codes, count = codes.double(), len(self.shares)
        variance = codes.var(0, correction=0).mean()
        floor = (1e-3 * variance + 1e-9) * torch.eye(codes.shape[1]).to(codes)
        means = codes[torch.linspace(0, len(codes) - 1, count).long()]
        scores = -torch.cdist(codes, means).square() / floor.trace() / 50
        for _ in range(20):
            belonging = scores.softmax(1).T + 1e-12
            shares, weights = belonging.mean(1), belonging / belonging.sum(1, keepdim=True)
            means = weights @ codes
            offsets = codes - means[:, None]
            roots = torch.linalg.cholesky((weights[..., None] * offsets).mT @ offsets + floor)
            parts = MultivariateNormal(means, scale_tril=roots)
            scores = parts.log_prob(codes[:, None]) + shares.log()
        self.shares, self.means, self.roots = shares.float(), means.float(), roots.float()

    def sample(self, count: int) -> Tensor:
        parts = Categorical(self.shares).sample((count,))
        return MultivariateNormal(self.means[parts], scale_tril=self.roots[parts]).sample()
