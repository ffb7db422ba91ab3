"""PretrainedTransformer against transformers' own forward pass."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from skspeech import FrameUnion, MFCCTransformer, Sequences
from skspeech.frontends import PitchTransformer, PretrainedTransformer, _checkpoints, _encoder

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TINY = "openai/whisper-tiny"
NOISE = np.random.default_rng(0).normal(scale=0.1, size=16000).astype(np.float32)


def encode(model, samples, rate=16000, **parameters):
    return PretrainedTransformer(model, sample_rate=rate, **parameters).fit_transform([samples])[0]


def save_toy(folder, kind, **settings):
    """A small model of this architecture with random weights."""
    if kind == "whisper":
        sizes = {"d_model": 16, "encoder_layers": 2, "decoder_layers": 1, "vocab_size": 4}
        sizes |= {f"{side}_attention_heads": 2 for side in ("encoder", "decoder")}
        sizes |= {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "pad_token_id": 0}
    else:
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
        sizes |= {"intermediate_size": 16, "conv_dim": [8] * 7}
    config = transformers.AutoConfig.for_model(kind, **sizes | settings)
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    return model


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper")
    save_toy(folder, "whisper")
    return folder


def test_whisper_matches_the_padded_call_when_its_window_is_full(speech, monkeypatch):
    samples = np.resize(speech(16000), 1449 * 320)
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(TINY)
    inputs = extractor(np.pad(samples, (160, 0)), sampling_rate=16000, return_tensors="pt")
    with torch.inference_mode():
        encoder = transformers.WhisperModel.from_pretrained(TINY).encoder
        expected = encoder(inputs.input_features, output_hidden_states=True).hidden_states
    rounded = encode(TINY, samples, layer=-1, input_level=None)
    monkeypatch.setenv("SKSPEECH_ISA", "portable")  # in float32
    for layer in (3, -1):
        found = encode(TINY, samples, layer=layer, input_level=None)
        assert_allclose(found, expected[layer][0, 1:1450], atol=5e-3, rtol=1e-3)
    assert np.linalg.norm(rounded - found) < 1e-3 * np.linalg.norm(found)

    # Without the rest of the window, a short utterance keeps its features nearly as they were.
    short = encode(TINY, samples[:48000], input_level=None) - expected[3][0].numpy().mean(axis=0)
    full = (expected[3][0, 1:151] - expected[3][0].mean(axis=0)).numpy()
    likeness = (short * full).sum(axis=1) / np.linalg.norm(short, axis=1)
    assert np.median(likeness / np.linalg.norm(full, axis=1)) > 0.7


@pytest.mark.parametrize(
    ("kind", "settings"),
    [(kind, {}) for kind in _checkpoints.ATTENTION if kind != "whisper"]
    + [("wav2vec2", {"do_stable_layer_norm": True, "feat_extract_norm": "layer"})],
)
def test_each_relative_of_wav2vec2_matches_its_forward_pass(tmp_path, monkeypatch, kind, settings):
    monkeypatch.setenv("SKSPEECH_ISA", "portable")  # in float32
    model = save_toy(tmp_path, kind, **settings)
    padded = np.pad(NOISE, (40, 280))
    inputs = transformers.Wav2Vec2FeatureExtractor()(padded, sampling_rate=16000).input_values
    with torch.inference_mode():
        output = model(torch.tensor(np.array(inputs)), output_hidden_states=True)
    for layer, expected in enumerate([*output.hidden_states[:2], output.last_hidden_state]):
        found = encode(tmp_path, NOISE, layer=layer, input_level=None)
        assert_allclose(found, expected[0, :50], atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [(kind, {}) for kind in _checkpoints.ATTENTION if kind != "whisper"]
    + [("wav2vec2", {"feat_extract_norm": "layer", "conv_bias": True})],
)
def test_layers_wide_enough_to_be_rounded_agree_on_every_processor(
    tmp_path, monkeypatch, kind, settings
):
    torch.manual_seed(0)
    wide = {"hidden_size": 40, "conv_dim": [24] * 7, "num_conv_pos_embedding_groups": 2}
    model = save_toy(tmp_path, kind, **wide, **settings)
    with torch.no_grad():  # biases and the norms' weights start alike, which would hide a mistake
        for each in model.parameters():
            each += 0.1 * torch.randn(each.shape)
    model.save_pretrained(tmp_path)
    # The first is long enough to be cut into pieces, and has a level and an offset that change.
    clips = [np.concatenate([NOISE * (i - 2.5) + 0.02 * i for i in range(6)]), NOISE[:400]]
    found = [encode(tmp_path, clip, layer=-1) for clip in clips]
    monkeypatch.setenv("SKSPEECH_ISA", "portable")
    for clip, frames in zip(clips, found, strict=True):
        assert_allclose(frames, encode(tmp_path, clip, layer=-1), atol=5e-3)


def test_several_layers_are_joined(toy):
    several = PretrainedTransformer(toy, layer=[-1, 0], sample_rate=16000)
    expected = np.hstack([encode(toy, NOISE, layer=layer) for layer in (2, 0)])
    assert_array_equal(several.fit_transform([NOISE])[0], expected)
    assert several.layer_ == [2, 0] and several.get_feature_names_out()[16] == "layer0_0"


def test_a_search_over_layers_encodes_once_until_the_checkpoint_changes(tmp_path, monkeypatch):
    save_toy(model := tmp_path / "model", "hubert")
    layers = [1, -1, [2, 0], 0]
    expected = [encode(model, NOISE, layer=layer) for layer in layers]
    calls, hidden_states = [], _encoder._hidden_states
    monkeypatch.setattr(_encoder, "_hidden_states", lambda *a: calls.append(a) or hidden_states(*a))
    for layer, frames in zip(layers, expected, strict=True):
        assert_array_equal(encode(model, NOISE, layer=layer, memory=tmp_path / "kept"), frames)
    assert len(calls) == 1
    save_toy(model, "hubert")
    assert not np.allclose(encode(model, NOISE, layer=1, memory=tmp_path / "kept"), expected[0])


@pytest.mark.parametrize("positions", ["rotary", "relative"])
def test_threads_share_no_state_that_the_model_changes(tmp_path, positions):
    settings = {"position_embeddings_type": positions, "max_source_positions": 40}
    save_toy(tmp_path, "wav2vec2-conformer", **settings)
    X = Sequences([NOISE[: 3000 + 320 * (index % 7)] for index in range(40)], 16000)
    conformer = PretrainedTransformer(tmp_path, layer=-1).fit(X)
    shared = _checkpoints.Checkpoint.find(tmp_path, None).load("cpu")[1]
    before = [dict(vars(module)) for module in shared.modules()]
    expected, found = conformer.transform(X), conformer.set_params(n_jobs=4).transform(X)
    assert_array_equal(np.vstack(list(found)), np.vstack(list(expected)))
    for module, state in zip(shared.modules(), before, strict=True):
        assert all(value is state[name] for name, value in vars(module).items())
        assert not module._forward_pre_hooks


@pytest.mark.parametrize("do_normalize", [False, True])
def test_the_settings_of_a_saved_processor_are_followed(tmp_path, do_normalize):
    model = save_toy(tmp_path, "wav2vec2", feat_extract_norm="layer", conv_bias=True)
    revision = PretrainedTransformer(tmp_path, sample_rate=16000).fit([NOISE]).revision_
    (tmp_path / "vocab.json").write_text('{"<pad>": 0, "|": 1}')
    processor = transformers.Wav2Vec2Processor(
        transformers.Wav2Vec2FeatureExtractor(do_normalize=do_normalize),
        transformers.Wav2Vec2CTCTokenizer(tmp_path / "vocab.json"),
    )
    processor.save_pretrained(tmp_path)
    inputs = processor(np.pad(NOISE, (40, 280)), sampling_rate=16000, return_tensors="pt")
    with torch.inference_mode():
        expected = model(inputs.input_values).last_hidden_state[0, :50]
    encoder = PretrainedTransformer(tmp_path, layer=-1, input_level=None, sample_rate=16000)
    assert_allclose(encoder.fit_transform([NOISE])[0], expected, atol=1e-4)
    is_separate = (tmp_path / "preprocessor_config.json").exists()  # as transformers 4 saves it
    assert (encoder.revision_ == revision) == (do_normalize and not is_separate)


@pytest.mark.parametrize("rate", [8000, 11025, 44100])
@pytest.mark.parametrize("frame_shift", [0.01, 0.02])
def test_a_burst_lies_at_its_frame_time(rate, frame_shift):
    samples = np.zeros(rate, np.float32)
    start, length = round(0.48 * rate), round(0.06 * rate)
    samples[start : start + length] = NOISE[:length]
    whisper = PretrainedTransformer(TINY, layer=0, sample_rate=rate, frame_shift=frame_shift)
    burst = whisper.fit_transform([samples])[0]
    samples = np.roll(samples, -round(0.4 * rate))  # the same, but for the burst's place
    change = np.linalg.norm(burst - whisper.transform([samples])[0], axis=1)
    times = whisper.frame_times(len(burst))
    late = times > 0.3
    assert np.average(times[late], weights=change[late]) == pytest.approx(0.51, abs=0.006)


@pytest.mark.parametrize("n_samples", [110, 111, 330, 331, 5000])
def test_it_joins_other_front_ends_frame_by_frame(toy, n_samples):
    parts = [PretrainedTransformer(toy), PitchTransformer(), MFCCTransformer()]
    union = FrameUnion([(type(p).__name__, p.set_params(frame_shift=0.02)) for p in parts])
    frames = union.fit_transform(Sequences([NOISE[:n_samples]], 11025))
    assert frames[0].shape == ((n_samples + 110) // 220, 16 + 2 + 13)


def test_a_long_recording_is_encoded_in_windows_that_join(toy, monkeypatch):
    samples = np.resize(NOISE[:15777], 70 * 16000)
    lengths, hidden_states = [], _encoder._hidden_states

    def convolutions_only(model, inputs, layer):
        lengths.append(inputs.shape[-1])
        return (
            hidden_states(model, inputs, layer) - model.embed_positions.weight[: lengths[-1] // 2]
        )

    monkeypatch.setattr(_encoder, "_hidden_states", convolutions_only)
    frames = encode(toy, samples, layer=0, input_level=None)
    assert len(frames) == 3500 and len(lengths) == 3 and max(lengths) <= 3000
    for first in (1100, 2300):  # each stretch holds a join
        piece = encode(toy, samples[first * 320 :][:32000], layer=0, input_level=None)
        assert_allclose(frames[first + 3 : first + 97], piece[3:97], atol=1e-5)


def test_neither_gain_nor_pauses_change_the_level(toy, speech):
    samples = speech(16000)
    assert_allclose(encode(toy, samples / 300), encode(toy, samples), atol=1e-3)
    padded = _encoder._speech_level(np.pad(samples, 160_000))
    assert padded == pytest.approx(_encoder._speech_level(samples), rel=0.01)
    assert np.isfinite(encode(toy, np.zeros(900))).all()


def test_clones_share_the_weights_and_a_saved_model_holds_none(capsys):
    whisper = PretrainedTransformer(TINY, sample_rate=16000).fit([NOISE])
    expected, loads = whisper.transform([NOISE])[0], _checkpoints._load.cache_info().misses
    clone(whisper).set_params(layer=1, n_jobs=2).fit_transform([NOISE] * 2)
    saved = pickle.dumps(whisper)
    assert len(saved) < 2000 and len(whisper.revision_) == 40
    assert_array_equal(pickle.loads(saved).transform([NOISE])[0], expected)
    assert _checkpoints._load.cache_info().misses == loads
    assert capsys.readouterr().err == ""


def test_pytorch_keeps_its_thread_count(toy):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    PretrainedTransformer(toy, sample_rate=16000, n_jobs=2).fit_transform([NOISE] * 8)
    encode(toy, NOISE)
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == 3


def test_a_folder_that_has_changed_is_refused_until_the_next_fit(tmp_path):
    save_toy(tmp_path, "hubert")
    fitted = PretrainedTransformer(tmp_path, sample_rate=16000).fit([NOISE])
    before = fitted.transform([NOISE])[0]
    save_toy(tmp_path, "hubert")
    with pytest.raises(ValueError, match="would give other features"):
        fitted.transform([NOISE])
    assert not np.allclose(fitted.fit_transform([NOISE])[0], before)


def test_a_models_own_code_is_never_run(tmp_path):
    save_toy(tmp_path, "hubert")
    (tmp_path / "custom.py").write_text("raise SystemExit('this must not be imported')")
    path = tmp_path / "config.json"
    config = json.loads(path.read_text())
    config["auto_map"] = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    path.write_text(json.dumps(config))
    assert encode(tmp_path, NOISE).shape == (50, 16)
    path.write_text(json.dumps(config | {"model_type": "custom"}))
    with pytest.raises(ValueError, match=r"of type 'custom'.* whisper, wav2vec2"):
        encode(tmp_path, NOISE)
    path.write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(ValueError, match="lack 16 of its encoder's weights"):
        encode(tmp_path, NOISE)


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"layer": 3}, ValueError, "layer must be an integer >= -3 and <= 2"),
        ({"layer": []}, ValueError, "layer must be an integer"),
        ({"device": "abacus"}, ValueError, 'Set device="cpu"'),
        ({"input_level": 0}, ValueError, "input_level"),
        ({"model": 3}, ValueError, "save_pretrained"),
        ({"model": "no/such/folder"}, OSError, "must be a folder or a name"),
    ],
)
def test_bad_parameters_give_the_remedy(toy, parameters, error, message):
    with pytest.raises(error, match=message):
        encode(**{"model": toy, **parameters}, samples=NOISE)


def test_no_network_gives_the_remedy(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(OSError, match="first use needs a network"):
        encode(TINY, NOISE, revision="0" * 40)


def test_a_missing_extra_is_named_and_the_package_imports_without_it():
    script = (
        "import sys; from skspeech.frontends import PretrainedTransformer as P;"
        "assert 'torch' not in sys.modules; sys.modules['torch'] = None;"
        "P(sample_rate=8000).fit([[0.0] * 999])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'skspeech[pretrained]'" in result.stderr
