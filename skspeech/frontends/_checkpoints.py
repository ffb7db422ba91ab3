"""Finding a pretrained model's files, and loading its weights once for each process."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from .._core.cpu import instruction_set
from .._core.devices import exclusive_use

# The supported architectures, and the attention that each runs with. Naming it keeps a model's
# own configuration from asking for a kernel from the hub.
ATTENTION = {
    "whisper": "sdpa",
    "wav2vec2": "sdpa",
    "hubert": "sdpa",
    "data2vec-audio": "sdpa",
    "unispeech": "sdpa",
    "unispeech-sat": "sdpa",
    "wavlm": "eager",
    "wav2vec2-conformer": "eager",
}
_MODEL_FILES = ("config.json", "preprocessor_config.json", "*.safetensors", "pytorch_model*.bin")
_EXAMPLES = "such as 'facebook/wav2vec2-base-960h'"
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Checkpoint:
    """One version of a model: a hub name and its commit, or a folder and its files' digest.

    With ``has_head`` it is loaded with its CTC layer, and with an MMS language's ``adapter``.
    """

    name: str
    revision: str
    has_head: bool = False
    adapter: str | None = None

    @classmethod
    def find(cls, model: Any, revision: Any) -> "Checkpoint":
        if not isinstance(model, str | os.PathLike):
            raise ValueError(
                f"model must be a hub name {_EXAMPLES}, or a folder; got a "
                f"{type(model).__name__}. Write a loaded model to a folder with save_pretrained."
            )
        if not (revision is None or isinstance(revision, str)):
            raise ValueError(f"revision must be None or a string; got {revision!r}.")
        name, folder = os.fspath(model), Path(model).expanduser()
        if not folder.is_dir():
            return cls(name, _commit(name, revision))
        digest = _digest_of_folder(folder)
        if revision not in (None, digest):
            raise ValueError(
                f"The model in {name} is not revision {revision}, so it would give other features. "
                "Restore the folder's files, or fit again with revision=None."
            )
        return cls(str(folder), digest)

    @property
    def config(self) -> Any:
        return _config(self)

    @property
    def tokens(self) -> list[str]:
        """The CTC layer's outputs. The blank is empty, and a separator of words is a space."""
        return _tokens(self)

    def load(self, device: str) -> tuple[Any, Any]:
        """The feature extractor and the encoder, shared by all who ask. Do not change them."""
        with _LOADING, exclusive_use(device):
            return _load(self, device, instruction_set())


def import_transformers() -> Any:
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError as error:
        raise ImportError(
            "Pretrained models need PyTorch and transformers. Install them with: "
            "pip install 'skspeech[pretrained]'"
        ) from error
    return transformers


@cache
def _commit(name: str, revision: str | None) -> str:
    """The hub's cache keeps each commit's files in a folder of that name."""
    transformers = import_transformers()
    with _explained(name):
        return Path(
            transformers.utils.cached_file(name, "config.json", revision=revision)
        ).parent.name


def _digest_of_folder(folder: Path) -> str:
    if not (folder / "config.json").is_file():
        raise FileNotFoundError(
            f"The model folder {folder} has no config.json. Give the folder that save_pretrained "
            f"wrote, or a hub name {_EXAMPLES}."
        )
    paths = sorted(path.resolve() for pattern in _MODEL_FILES for path in folder.glob(pattern))
    if not _processor_settings(folder).get("do_normalize", True):  # else it changes no feature
        paths.append(folder / "processor_config.json")
    digests = sorted(_digest(path, path.stat().st_mtime_ns, path.stat().st_size) for path in paths)
    return hashlib.sha256(b"".join(digests)).hexdigest()


def _processor_settings(folder: Path) -> dict[str, Any]:
    """The feature extractor's settings, where they were saved as part of a processor's."""
    path = folder / "processor_config.json"
    with _explained(str(folder)):
        saved = json.loads(path.read_bytes()) if path.is_file() else {}
    return saved.get("feature_extractor") or saved.get("audio_processor") or {}


@cache
def _digest(path: Path, *unchanged_while: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@cache
def _config(checkpoint: Checkpoint) -> Any:
    transformers = import_transformers()
    with _explained(checkpoint.name):
        fields, _ = transformers.PretrainedConfig.get_config_dict(
            checkpoint.name, revision=checkpoint.revision
        )
    kind = fields.get("model_type")
    if kind not in ATTENTION:
        raise ValueError(
            f"The model {checkpoint.name!r} is of type {kind!r}, but only these speech "
            f"encoders are supported: {', '.join(ATTENTION)}."
        )
    if fields.get("quantization_config"):
        raise ValueError(f"The model {checkpoint.name!r} is quantised. Use its original instead.")
    return transformers.CONFIG_MAPPING[kind].from_dict(fields)


@cache
def _tokens(checkpoint: Checkpoint) -> list[str]:
    transformers, config, name = import_transformers(), checkpoint.config, checkpoint.name
    is_ctc = any(each.endswith("ForCTC") for each in config.architectures or ())
    if not is_ctc or getattr(config, "add_adapter", False):
        raise ValueError(
            f"The model {name!r} has no CTC layer on its encoder, so it cannot spell. Use a "
            "checkpoint that was fine-tuned with CTC, such as 'facebook/wav2vec2-base-960h'."
        )
    with _explained(name), _quiet(transformers.logging):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, revision=checkpoint.revision, trust_remote_code=False
        )
    # Some tokenizers were made with more marks than the layer has outputs, and some with fewer.
    names, blank = tokenizer.convert_ids_to_tokens(range(config.vocab_size)), config.pad_token_id
    if checkpoint.adapter is not None:
        known = {key: each for key, each in tokenizer.vocab.items() if isinstance(each, dict)}
        if (columns := known.get(checkpoint.adapter)) is None:
            raise ValueError(
                f"The model {name!r} has no adapter {checkpoint.adapter!r}. It has {len(known)}"
                + (f", such as {sorted(known)[:: len(known) // 8 + 1]}." if known else ".")
            )
        names, blank = sorted(columns, key=columns.__getitem__), columns[tokenizer.pad_token]
    meaning = dict.fromkeys(tokenizer.all_special_tokens, "<unk>")
    meaning[getattr(tokenizer, "word_delimiter_token", None)] = " "
    tokens = [meaning.get(each, each) if each else "<unk>" for each in names]
    tokens[blank] = ""
    return tokens


# Two, so that a search can alternate between models without holding every one that it has tried.
@lru_cache(maxsize=2)
def _load(checkpoint: Checkpoint, device: str, isa: int) -> tuple[Any, Any]:
    transformers = import_transformers()
    import torch

    from ._fast_layers import speed_up

    name, revision, config = checkpoint.name, checkpoint.revision, checkpoint.config
    kinds = (
        transformers.MODEL_FOR_CTC_MAPPING if checkpoint.has_head else transformers.MODEL_MAPPING
    )
    with _explained(name), _quiet(transformers.logging):
        model, report = kinds[type(config)].from_pretrained(
            name,
            revision=revision,
            config=config,
            dtype=torch.float32,
            attn_implementation=ATTENTION[config.model_type],
            weights_only=True,
            output_loading_info=True,
        )
        if checkpoint.adapter is not None:
            model.load_adapter(checkpoint.adapter, revision=revision)
        if config.model_type == "whisper":
            model = model.encoder
            extractor = transformers.WhisperFeatureExtractor(feature_size=config.num_mel_bins)
        elif settings := _processor_settings(Path(name)):
            extractor = transformers.Wav2Vec2FeatureExtractor.from_dict(settings)
        elif not Path(name).is_dir() or Path(name, "preprocessor_config.json").exists():
            extractor = transformers.Wav2Vec2FeatureExtractor.from_pretrained(
                name, revision=revision
            )
        else:
            extractor = transformers.Wav2Vec2FeatureExtractor()
    needed = (key for key in report["missing_keys"] if not key.endswith("masked_spec_embed"))
    if missing := sorted(key for key in needed if not key.startswith("decoder.")):
        raise ValueError(
            f"The files of the model {name!r} lack {len(missing)} of its encoder's weights, such "
            f"as {missing[0]}. Download or save it again."
        )
    if device == "cpu":
        speed_up(model, isa)
    return extractor, model.to(device).eval()


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise OSError(
            f"Could not load the model {name!r}: {str(error).splitlines()[0][:300]}\nmodel must "
            f"be a folder or a name on the Hugging Face hub, {_EXAMPLES}. Its "
            "first use needs a network. Without one, copy the model to a folder and give that."
        ) from error


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """transformers would show a bar, and list the weights that an encoder does not use."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    # Before version 5 there is neither the bar nor this way to hide it.
    set_hook = getattr(logging, "set_tqdm_hook", lambda hook: None)
    hook = set_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        set_hook(hook)
