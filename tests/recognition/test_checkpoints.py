"""PretrainedDecoder and ``skspeech transcribe`` with checkpoints, against transformers."""

import itertools
import json
import pickle
import shutil

import numpy as np
import pytest
import soundfile

from skspeech import Grammar, PretrainedDecoder, Sequences
from skspeech._cli import main
from skspeech.metrics import character_error_rate
from skspeech.recognition import Stream

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")

VOCABULARIES = {
    "eng": {"<pad>": 0, "<unk>": 1, "|": 2, "a": 3, "b": 4},
    "rus": {"|": 0, "д": 1, "ж": 2, "я": 3, "<unk>": 4, "<pad>": 5},
}
NOISE = np.random.default_rng(0).normal(scale=0.1, size=24000).astype(np.float32)
SAID = "she had your dark suit in greasy wash water all year"


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """Random weights in the layout of MMS: an adapter and a vocabulary for each language."""
    folder = tmp_path_factory.mktemp("mms")
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 16, "conv_dim": [8] * 7, "adapter_attn_dim": 4}
    torch.manual_seed(0)
    for language, vocabulary in reversed(VOCABULARIES.items()):
        config = transformers.Wav2Vec2Config(
            vocab_size=len(vocabulary), do_stable_layer_norm=True, **sizes
        )
        model = transformers.Wav2Vec2ForCTC(config)
        weights = {name: 20 * each.detach() for name, each in model._get_adapters().items()}
        safetensors.save_file(weights, folder / f"adapter.{language}.safetensors")
    model.save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps(VOCABULARIES))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json", target_lang="eng")
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("adapter", [None, "rus"])
def test_scores_and_words_are_those_of_transformers(toy, adapter):
    model = transformers.Wav2Vec2ForCTC.from_pretrained(toy).eval()
    if adapter:
        model.load_adapter(adapter)
    padded = np.pad(NOISE, (40, 280))
    inputs = transformers.Wav2Vec2FeatureExtractor()(padded, sampling_rate=16000).input_values
    with torch.inference_mode():
        logits = model(torch.tensor(inputs[0])[None]).logits[0].numpy()
    decoder = PretrainedDecoder(toy, adapter=adapter, sample_rate=16000)
    np.testing.assert_allclose(decoder._check_frames([NOISE])[0], logits, atol=1e-3)
    names = list(VOCABULARIES[adapter or "eng"])
    best = [names[each] for each, _ in itertools.groupby(logits.argmax(axis=1))]
    expected = "".join(each for each in best if each[0] != "<").replace("|", " ").split()
    assert decoder.predict([logits])[0].split() == expected != []


def test_threads_share_a_long_recording(toy):
    audio = Sequences([np.tile(NOISE, 50)], 16000)
    one, two = (PretrainedDecoder(toy, n_jobs=n)._check_frames(audio)[0] for n in (1, 2))
    assert one.shape == (75 * 50, 5)
    np.testing.assert_array_equal(one, two)


def test_a_fitted_decoder_keeps_to_its_checkpoint(toy, tmp_path):
    folder = shutil.copytree(toy, tmp_path / "model")
    saved = pickle.dumps(PretrainedDecoder(folder).fit(audio := Sequences([NOISE], 16000)))
    assert len(saved) < 5000 and len(pickle.loads(saved).predict(audio)) == 1
    (folder / "config.json").write_text((folder / "config.json").read_text() + " ")
    with pytest.raises(ValueError, match="is not revision"):
        pickle.loads(saved).predict(audio)


def test_unsuitable_models_and_input_are_explained(toy):
    with pytest.raises(ValueError, match="has no CTC layer"):
        PretrainedDecoder("openai/whisper-tiny").predict(Sequences([NOISE], 16000))
    with pytest.raises(ValueError, match=r"no adapter 'fr'.*'eng'"):
        PretrainedDecoder(toy, adapter="fr").predict(Sequences([NOISE], 16000))
    with pytest.raises(ValueError, match="sample rate of"):
        PretrainedDecoder(toy).predict([NOISE])


@pytest.fixture
def sentence(corpus):
    return corpus("formats") / "timit" / "LDC93S1.wav"


def test_real_speech_is_heard_and_timed_with_no_training(sentence):
    decoder = PretrainedDecoder()
    scores = decoder._check_frames([sentence])
    assert character_error_rate([SAID], [decoder.predict(scores)[0].lower()]) < 0.2
    labels = np.loadtxt(sentence.with_suffix(".wrd"), usecols=(0, 1)) / 16000
    [found] = decoder.align(scores, [SAID])
    assert np.abs([word[1:3] for word in found.words] - labels).mean() < 0.06
    assert not found.doubts and decoder.align(scores, ["nothing like it was said"])[0].doubts
    assert [hit.label for hit in decoder.spot(scores, ["greasy", "window"])[0]] == ["greasy"]


def test_a_stream_hears_a_trimmed_command_and_no_noise(corpus, recwarn):
    word, rate = soundfile.read(corpus("fsdd") / "recordings" / "9_jackson_5.wav")
    decoder = PretrainedDecoder(language_model=Grammar(["nine", "seven"]))
    stream, hiss = Stream(decoder, rate), 0.01 * NOISE[:rate]
    heard = stream.accept(np.concatenate([hiss, word, hiss])) + stream.flush()
    assert [(each.text, int(each.words[0].end)) for each in heard] == [("nine", 1)]
    assert list(decoder.predict(Sequences([word, NOISE[:4000], np.zeros(900)], rate))) == [
        "nine",
        "",
        "",
    ]
    assert not [each for each in recwarn if "upsampled" in str(each.message)]


def test_the_command_prints_and_writes(sentence, tmp_path, capsys):
    samples, rate = soundfile.read(sentence)
    for name in ("in/a/x.wav", "in/b/x.wav"):
        (tmp_path / name).parent.mkdir(parents=True)
        soundfile.write(tmp_path / name, samples[: int(1.5 * rate)], rate)
    (tmp_path / "in" / "broken.wav").write_text("no audio")
    grammar = tmp_path / "phrases.txt"
    grammar.write_text("\ufeffShe had your dark suit.\r\n\r\nLights off\r\n", encoding="utf-8")
    assert main(["transcribe", str(tmp_path / "in/a/x.wav"), "--grammar", str(grammar)]) == 0
    assert capsys.readouterr().out == "She had your dark suit\n"
    arguments = ["transcribe", str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--format", "vtt"]
    assert main(arguments) == 1 and "broken.wav" in capsys.readouterr().err
    for name in ("a", "b"):
        assert "SHE HAD" in (tmp_path / "out" / name / "x.vtt").read_text()
    assert main(arguments) == 2 and "is already there" in capsys.readouterr().err
    for wrong in (["-o", str(tmp_path / "x.json")], ["--language", "de"]):
        assert main(["transcribe", str(sentence), *wrong]) == 2
    assert main(["transcribe", str(sentence), "--model", str(tmp_path)]) == 2
    assert "has no config.json" in capsys.readouterr().err
