"""The paper's EDUCE in plain PyTorch: nn.LSTM, all concepts at once, one sample per text."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

from educe_jax.config.options import resolved
from educe_jax.config.settings import Settings
from educe_jax.features.batches import Dispatch
from educe_jax.runtime.encoded import Encoded

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_IMPOSSIBLE = -1e9


class _Packed(nn.Module):
    def __init__(self, dimension: int, size: int) -> None:
        super().__init__()
        self.both = nn.LSTM(dimension, size, batch_first=True, bidirectional=True)

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        packed = rnn.pack_padded_sequence(vectors, lengths.clamp(min=1), True, enforce_sorted=False)
        return rnn.pad_packed_sequence(self.both(packed)[0], True, total_length=vectors.shape[1])[0]


class _Padded(nn.Module):
    """The backward LSTM reads each row reversed within its length, so it meets the padding last."""

    def __init__(self, dimension: int, size: int) -> None:
        super().__init__()
        self.ahead, self.back = (nn.LSTM(dimension, size, batch_first=True) for _ in range(2))

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        batch, words = vectors.shape[:2]
        at, length = torch.arange(words), lengths[:, None]
        mirrored = torch.where(at < length, length - 1 - at, at)
        order = (mirrored + words * torch.arange(batch)[:, None]).flatten().to(DEVICE)

        def reverse(rows: Tensor) -> Tensor:
            return rows.flatten(0, 1).index_select(0, order).view(batch, words, -1)

        return torch.cat([self.ahead(vectors)[0], reverse(self.back(reverse(vectors))[0])], dim=2)


class Educe(nn.Module):
    """Both ways give the same numbers. Packed batches suit cuDNN, and padded ones a CPU."""

    def __init__(self, settings: Settings, dimension: int, labels: int, packed: bool) -> None:
        super().__init__()
        assert settings.concepts and settings.min_excerpt and settings.max_excerpt
        concepts = settings.concepts
        self.widths = torch.arange(settings.min_excerpt, settings.max_excerpt + 1, device=DEVICE)
        self.encoder = (_Packed if packed else _Padded)(dimension, settings.hidden_size)
        self.pointers = nn.Linear(2 * settings.hidden_size, 2 * concepts, bias=False)
        self.presence = nn.Linear(dimension, concepts, bias=False)
        self.concept = nn.Linear(dimension, concepts, bias=False)
        self.output = nn.Linear(concepts, labels, bias=settings.intercept)

    def forward(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each concept's presence, concept loss, excerpt log-probability and excerpt entropy."""
        start, stop = self.pointers(self.encoder(vectors, lengths)).float().mT.chunk(2, dim=1)
        length = lengths.to(DEVICE, non_blocking=True).clamp(min=self.widths[0])[:, None, None]
        positions = torch.arange(vectors.shape[1], device=DEVICE)
        log_start = start.masked_fill(positions + self.widths[0] > length, _IMPOSSIBLE).log_softmax(
            2
        )
        first = self._choose(log_start)
        ends = first + self.widths
        stop = stop.gather(2, (ends - 1).clamp(max=vectors.shape[1] - 1))
        log_stop = stop.masked_fill(ends > length, _IMPOSSIBLE).log_softmax(2)
        choice = self._choose(log_stop)
        inside = ((positions >= first) & (positions < ends.gather(2, choice))).to(vectors.dtype)
        excerpts = inside / inside.sum(2, keepdim=True) @ vectors
        presence = (excerpts * self.presence.weight).sum(2).float().sigmoid()
        concept_loss = -self.concept(excerpts).float().log_softmax(2).diagonal(dim1=1, dim2=2)
        log_prob = (log_start.gather(2, first) + log_stop.gather(2, choice))[..., 0]
        entropy = -(log_start.exp() * log_start).sum(2) - (log_stop.exp() * log_stop).sum(2)
        return presence, concept_loss, log_prob, entropy

    def _choose(self, log_prob: Tensor) -> Tensor:
        gumbel = -torch.empty_like(log_prob).exponential_().log() if self.training else 0
        return (log_prob + gumbel).argmax(2, keepdim=True)


class Trainer:
    """Equation 7, with our lambda's ramp, the entropy bonus and two learning rates."""

    def __init__(
        self, settings: Settings, table: np.ndarray, labels: int, steps: int, packed: bool
    ) -> None:
        torch.manual_seed(settings.seed)
        self.settings, self.steps, self.done = settings, steps, 0
        self.table = torch.tensor(table, dtype=torch.float32, device=DEVICE)
        self.model = model = Educe(settings, table.shape[1], labels, packed).to(DEVICE)
        head = nn.ModuleList([model.presence, model.concept, model.output])
        body = nn.ModuleList([model.encoder, model.pointers])
        groups = [
            {"params": head.parameters(), "lr": settings.head_learning_rate},
            {"params": body.parameters(), "lr": settings.learning_rate},
        ]
        self.optimizer = torch.optim.Adam(groups, fused=True)
        self.rates = torch.optim.lr_scheduler.LambdaLR(
            self.optimizer, lambda step: (1 + math.cos(math.pi * step / steps)) / 2
        )
        self.running_mean = torch.zeros((), device=DEVICE)

    def train(self, dispatch: Dispatch) -> float:
        """Takes the dispatch's steps, and returns the running mean loss."""
        ids, targets, weights = (
            torch.tensor(part, device=DEVICE)
            for part in (dispatch.ids, dispatch.targets, dispatch.weights)
        )
        for batch in zip(ids, torch.tensor(dispatch.lengths), targets, weights, strict=True):
            self.optimizer.zero_grad()
            self._loss(*batch).backward()
            self.optimizer.step()
            self.rates.step()
            self.done += 1
        return float(self.running_mean)

    @torch.no_grad()
    def predict(self, encoded: Encoded) -> np.ndarray:
        """The likeliest class of each text."""
        self.model.eval()
        table = torch.tensor(encoded.table, dtype=torch.float32, device=DEVICE)
        predicted = np.zeros(len(encoded), int)
        for rows in np.array_split(np.argsort(encoded.lengths), len(encoded) // 128 + 1):
            ids, lengths = map(torch.tensor, encoded.padded(rows, encoded.lengths[rows].max()))
            present = self.model(table[ids], lengths)[0] > 0.5
            predicted[rows] = self.model.output(present.float()).argmax(1).cpu()
        self.model.train()
        return predicted

    def _loss(self, ids: Tensor, lengths: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        settings, progress = self.settings, self.done / self.steps
        with torch.autocast(DEVICE.type, torch.bfloat16, settings.precision == "bfloat16"):
            presence, concept_loss, log_prob, entropy = self.model(self.table[ids], lengths)
        z = (torch.rand_like(presence) < presence) + presence - presence.detach()
        ramp = min(max((progress - settings.warmup) / max(settings.ramp, 1e-9), 0), 1)
        loss = nn.functional.cross_entropy(self.model.output(z), targets, reduction="none")
        loss = loss + ramp * resolved(settings.concept_weight) * (z * concept_loss).sum(1)
        reinforce = (loss.detach() - self.running_mean) * log_prob.sum(1)
        bonus = settings.excerpt_entropy * (1 - progress) * entropy.mean(1)
        self.running_mean = self.running_mean.lerp(loss.detach().mean(), 0.05)
        share = settings.reinforce_weight
        return (weights * ((1 - share) * loss + share * (reinforce - bonus))).mean()
