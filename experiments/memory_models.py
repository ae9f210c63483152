"""The memory models that `recurrent.py` can train, each with about 100,000 weights.

To add one, write a subclass of `Memory` with a `step`, and give it a name in `MEMORIES`.
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

INPUT_SIZE = 128  # of an encoded observation


class Memory(nn.Module, ABC):
    """Turns a game's encoded observations so far into features. Each row is a game of its own.

    Attributes:
        state_size: The width of its state: all that it keeps between steps, and zeros at a deal.
        output_size: The width of its features.
    """

    state_size: int
    output_size: int

    @abstractmethod
    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Take one step in each game.

        Args:
            inputs: Of shape (rows, INPUT_SIZE).
            state: Of shape (rows, state_size).

        Returns:
            The features, of shape (rows, output_size), and the next state.
        """

    def forward(self, inputs: Tensor, starts: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Run through a sequence. Override this if a model can do so quicker than step by step.

        Args:
            inputs: Of shape (steps, rows, INPUT_SIZE).
            starts: Of shape (steps, rows): 1 where a game begins, and 0 elsewhere.
            state: The state before the first step.

        Returns:
            The features of every step, and the state after the last.
        """
        outputs = []
        for now, keep in zip(inputs, 1 - starts.unsqueeze(-1), strict=True):
            output, state = self.step(now, state * keep)
            outputs.append(output)
        return torch.stack(outputs), state


class NoMemory(Memory):
    """Two plain layers: the control, which has the others' size and remembers nothing."""

    state_size = 0
    output_size = 128

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(INPUT_SIZE, 384), nn.ReLU(), nn.Linear(384, self.output_size), nn.Tanh()
        )

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return the features of this step alone."""
        return self.layers(inputs), state

    def forward(self, inputs: Tensor, starts: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Take all the steps at once."""
        return self.layers(inputs), state


class Gru(Memory):
    """A gated recurrent unit."""

    state_size = 128
    output_size = 128

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.GRUCell(INPUT_SIZE, self.state_size)

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return the next state, which is also the features."""
        state = self.cell(inputs, state)
        return state, state


class Lstm(Memory):
    """A long short-term memory. Its state is its output and then its cells."""

    output_size = 104
    state_size = 2 * output_size

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(INPUT_SIZE, self.output_size)

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return the cell's output and the next state."""
        output, cells = self.cell(inputs, state.chunk(2, dim=-1))
        return output, torch.cat([output, cells], dim=-1)


class SequenceMemory(Memory):
    """A model that is written for whole sequences, so that a step is a sequence of one."""

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Run `forward` on one step."""
        outputs, state = self(inputs.unsqueeze(0), inputs.new_zeros(1, inputs.shape[0]), state)
        return outputs[0], state


class MinGruLayer(nn.Module):
    """A residual layer whose state is a running average, with gates that see the input alone."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(INPUT_SIZE)
        self.gates_and_candidates = nn.Linear(INPUT_SIZE, 2 * INPUT_SIZE)
        self.output = nn.Linear(INPUT_SIZE, INPUT_SIZE)

    def forward(self, inputs: Tensor, starts: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Do as `Memory.forward`. Only one multiplication and addition wait for the step before."""
        logits, candidates = self.gates_and_candidates(self.norm(inputs)).chunk(2, dim=-1)
        gates = logits.sigmoid()
        decays = (1 - gates) * (1 - starts.unsqueeze(-1))
        states = []
        for decay, new in zip(decays, gates * candidates, strict=True):
            state = decay * state + new
            states.append(state)
        return inputs + self.output(torch.stack(states).relu()), state


class MinGru(SequenceMemory):
    """Two layers of minGRU, a linear recurrence."""

    LAYERS = 2
    state_size = LAYERS * INPUT_SIZE
    output_size = INPUT_SIZE

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(MinGruLayer() for _ in range(self.LAYERS))
        self.norm = nn.LayerNorm(INPUT_SIZE)

    def forward(self, inputs: Tensor, starts: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Run each layer through the whole sequence in turn."""
        features = inputs
        states = []
        for layer, before in zip(self.layers, state.chunk(self.LAYERS, dim=-1), strict=True):
            features, after = layer(features, starts, before)
            states.append(after)
        return self.norm(features), torch.cat(states, dim=-1)


class AttentionLayer(nn.Module):
    """A transformer's layer that attends to a window, with a learned bias for each distance.

    Its heads share their keys and values (multi-query attention), which keeps the state small.
    """

    WIDTH = 64
    HEADS = 4
    HEAD_SIZE = WIDTH // HEADS
    PAST = 31  # the steps that it sees before the present one
    CACHE_SIZE = PAST * 2 * HEAD_SIZE  # their keys and values

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(self.WIDTH)
        self.queries = nn.Linear(self.WIDTH, self.WIDTH)
        self.keys_and_values = nn.Linear(self.WIDTH, 2 * self.HEAD_SIZE)
        self.output = nn.Linear(self.WIDTH, self.WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(self.WIDTH),
            nn.Linear(self.WIDTH, 272),
            nn.ReLU(),
            nn.Linear(272, self.WIDTH),
        )
        # At first each head looks four times as far back as the one before.
        slopes = 0.25 ** torch.arange(self.HEADS)
        self.biases = nn.Parameter(-slopes[:, None] * torch.arange(self.PAST + 1))

    def forward(
        self, inputs: Tensor, cache: Tensor, distances: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Attend to the cached steps and the new ones.

        Args:
            inputs: Of shape (rows, steps, WIDTH).
            cache: Of shape (rows, CACHE_SIZE).
            distances: How far back each key lies, of shape (steps, PAST + steps).
            mask: Minus infinity for each key that a step must not see, and 0 for the others. Its
                shape is (rows, steps, PAST + steps).

        Returns:
            The outputs, and the next cache.
        """
        normed = self.norm(inputs)
        queries = self.queries(normed).unflatten(-1, (self.HEADS, -1))
        both = torch.cat([cache.unflatten(-1, (self.PAST, -1)), self.keys_and_values(normed)], 1)
        keys, values = both.chunk(2, dim=-1)

        # In these products r is a row, s a step, h a head, k a key and d a place in a vector.
        scores = torch.einsum("rshd,rkd->rshk", queries / self.HEAD_SIZE**0.5, keys)
        scores = scores + self.biases[:, distances.clamp(0, self.PAST)].transpose(0, 1)
        weights = (scores + mask.unsqueeze(2)).softmax(-1)
        features = inputs + self.output(torch.einsum("rshk,rkd->rshd", weights, values).flatten(2))
        return features + self.feed_forward(features), both[:, -self.PAST :].flatten(1)


class Transformer(SequenceMemory):
    """Two layers of causal attention, each over the game's last 32 steps.

    Its state has a 1 for each earlier step that belongs to this game, and then each layer's cache.
    """

    LAYERS = 2
    STATE_PARTS = (AttentionLayer.PAST, *[AttentionLayer.CACHE_SIZE] * LAYERS)
    state_size = sum(STATE_PARTS)
    output_size = AttentionLayer.WIDTH

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Linear(INPUT_SIZE, self.output_size)
        self.layers = nn.ModuleList(AttentionLayer() for _ in range(self.LAYERS))
        self.norm = nn.LayerNorm(self.output_size)

    def forward(self, inputs: Tensor, starts: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Take all the steps at once. A mask hides the future, and other games."""
        past = AttentionLayer.PAST
        was_played, *caches = state.split(self.STATE_PARTS, dim=-1)
        # Each step gets its game's number. The state's game is 1, and what came before it is 0.
        games = torch.cat([was_played, 1 + starts.T.cumsum(1)], dim=1)
        places = torch.arange(games.shape[1], device=games.device)
        distances = places[past:, None] - places
        is_other_game = games[:, past:, None] != games[:, None]
        is_hidden = is_other_game | (distances < 0) | (distances > past)
        mask = torch.where(is_hidden, -torch.inf, 0.0)

        features = self.narrow(inputs.transpose(0, 1))
        parts = [(games[:, -past:] == games[:, -1:]).to(state.dtype)]
        for layer, before in zip(self.layers, caches, strict=True):
            features, after = layer(features, before, distances, mask)
            parts.append(after)
        return self.norm(features).transpose(0, 1), torch.cat(parts, dim=-1)


MEMORIES: dict[str, type[Memory]] = {
    "none": NoMemory,
    "gru": Gru,
    "lstm": Lstm,
    "mingru": MinGru,
    "transformer": Transformer,
}
