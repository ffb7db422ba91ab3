"""Where people put the boundary between two kinds of sound, learned from EmoDB's phone labels.

Training by likelihood settles wherever it suits the model, often 10 to 30 ms from where a
phonetician would cut. Those landmarks, such as the end of voicing, are the same in German.
"""

import re

import numpy as np
import torch
from speech import RATE

from skspeech import CMVN, FilterbankTransformer, Sequences
from skspeech.io import read_audio, read_ctm

KINDS = [
    "<sil> <unk>",
    "P T K CH",
    "B D G JH",
    "F TH",
    "S SH",
    "V DH",
    "Z ZH",
    "HH",
    "M N NG",
    "L",
    "R W Y",
    "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW",
]
KIND_OF = {phone: kind for kind, phones in enumerate(KINDS) for phone in phones.split()}
_ENDS_AS = {"CH": "SH", "JH": "ZH"}
_NEAREST = (
    "I:IH i:IY e:EY E:EH a:AA A:AA @:AH 6:AH U:UH u:UW o:OW O:AO Y:UH y:UW 9:AH 8:AH aI:AY aU:AW "
    "OY:OY p:P t:T k:K b:B d:D g:G 4:D m:M n:N N:NG J:N l:L L:L R:R j:Y f:F s:S S:SH C:SH x:HH "
    "X:HH h:HH H:HH G:HH v:V V:V B:V D:DH z:Z"
)
ARPABET = dict(pair.split(":") for pair in _NEAREST.split())
# In frames of 10 ms: what the network sees on each side, and how far a boundary may move.
CONTEXT, REACH = 7, 9
_N_BANDS, _WIDTH = 20, 96
# The edges of pauses are few, and are where an aligner errs most.
_PAUSE_WEIGHT = 4


def read_emodb(data):
    """By name, the samples, the nearest English phones, and the times of their edges.

    A stop's closure, burst and aspiration are one phone. A closure cannot be heard after a pause,
    so there the stop begins with its burst. A glottal stop belongs to the sound that follows.
    """
    recordings = {}
    for name, spans in read_ctm(data / "emodb/phones.ctm").items():
        samples = read_audio(data / "emodb" / name[:2] / f"{name}.flac", sample_rate=RATE)[0]
        phones, edges = ["<sil>"], [0.0, max(spans[0].start, 0.0)]
        for label, start, end, _ in spans:
            bare = re.sub("^[!_]|asp$|sap$", "", label) or "?"
            phone = ARPABET.get(bare) or ARPABET.get(bare[0])
            if label[0] == "_":
                phone, start = "<sil>", edges[-1]
            if start > edges[-1] + 0.005:
                phones, edges = _with(phones, edges, "<sil>", start)
            if phone is not None:
                phones, edges = _with(phones, edges, phone, end)
        recordings[name] = samples, *_with(phones, edges, "<sil>", len(samples) / RATE)
    return recordings


def _with(phones, edges, phone, end):
    if phone == phones[-1]:
        return phones, [*edges[:-1], end]
    return [*phones, phone], [*edges, end]


def bands(waveforms):
    front_end = FilterbankTransformer(n_bands=_N_BANDS, frame_length=0.015, floor=1.0)
    frames = front_end.fit_transform(Sequences(waveforms, RATE))
    return [each / 3 for each in CMVN(with_std=False).fit_transform(frames)]


class Landmarks(torch.nn.Module):
    """Scores each place between two frames as the boundary of two kinds of sound."""

    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(2 * CONTEXT * _N_BANDS, _WIDTH),
            torch.nn.ReLU(),
            torch.nn.Dropout(0.1),
            torch.nn.Linear(_WIDTH, _WIDTH),
            torch.nn.ReLU(),
        )
        self.left, self.right = (torch.nn.Embedding(len(KINDS), _WIDTH) for _ in range(2))
        self.pair = torch.nn.Parameter(torch.zeros(len(KINDS), len(KINDS), _WIDTH))

    def forward(self, patches, left, right):
        """The log probability of each of the 2 * REACH + 1 places in each patch."""
        hidden = self.layers(patches.unfold(1, 2 * CONTEXT, 1).flatten(2))
        wanted = (self.left(left) + self.right(right)) / 10 + self.pair[left, right]
        return (hidden @ wanted[:, :, None])[:, :, 0].log_softmax(dim=1)

    def likelihoods(self, frames, phones, places):
        with torch.no_grad():
            return self.eval()(*_inputs(frames, phones, places)).exp().numpy()


def _inputs(frames, phones, places):
    rows = np.asarray(places)[:, None] + np.arange(-CONTEXT - REACH, CONTEXT + REACH)
    left = [KIND_OF[_ENDS_AS.get(phone, phone)] for phone in phones[:-1]]
    right = [KIND_OF[phone] for phone in phones[1:]]
    patches = frames.take(rows, axis=0, mode="clip")
    return torch.tensor(patches), torch.tensor(left), torch.tensor(right)


def _with_pause(samples, rng):
    """The recordings end too soon for a room's echo to die away."""
    floor = min(np.std(samples[:400]), np.std(samples[-400:]))
    return np.append(samples, rng.normal(0, floor / 4, RATE // 4).astype(np.float32))


def train_landmarks(recordings, conditions, n_epochs=24):
    torch.manual_seed(0)
    network, rng = Landmarks(), conditions.rng
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    for epoch in range(n_epochs):
        speeds = rng.uniform(0.8, 1.15, len(recordings))
        padded = [_with_pause(each[0], rng) for each in recordings]
        heard = [conditions(each, speed) for each, speed in zip(padded, speeds, strict=True)]
        examples = []
        for frames, speed, (_, phones, edges) in zip(bands(heard), speeds, recordings, strict=True):
            times = 100 * np.array(edges[1:-1]) / speed
            guesses = np.round(times + rng.uniform(1 - REACH, REACH - 1, len(times))).astype(int)
            distances = guesses[:, None] + np.arange(-REACH, REACH + 1) - times[:, None]
            targets = torch.tensor(1 - np.abs(distances), dtype=torch.float32).clamp(min=0)
            targets[[0, -1]] *= _PAUSE_WEIGHT
            examples.append((*_inputs(frames, phones, guesses), targets))
        *inputs, targets = map(torch.cat, zip(*examples, strict=True))
        optimizer.param_groups[0]["lr"] = 0.003 * (1 - epoch / n_epochs)
        for batch in torch.randperm(len(targets)).split(64):
            loss = -(network(*(each[batch] for each in inputs)) * targets[batch]).sum(dim=1).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return network
