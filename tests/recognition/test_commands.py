"""Grammars, rejection, confidences, boosts and keyword spotting."""

import copy

import numpy as np
import pytest
from scipy.special import expit, logit

from skspeech import FrameGMMClassifier, FrameMLPClassifier, Grammar, NGramLanguageModel
from skspeech.recognition._confidence import ConfidenceModel, Evidence

from .test_recipe import sentences_of, speak
from .tones import LEXICON, quick_decoder

SOUNDS = {"low": [(1, 9), (2, 9)], "mid": [(3, 9), (4, 9)], "high": [(5, 9), (6, 9)]}
# Words of the same sounds that the decoder has not been taught.
OTHERS = {"wol": [(2, 9), (1, 9)], "lid": [(1, 9), (4, 9)], "dim": [(4, 9), (3, 9), (6, 9)]}
Y = sentences_of(SOUNDS, 120)
PHRASES = ["low mid", "high", "mid mid high"]


@pytest.fixture(scope="module")
def fitted():
    return quick_decoder(max_tied_states=1, random_state=0).fit(speak(Y, SOUNDS), Y)


@pytest.fixture
def decoder(fitted):
    return copy.copy(fitted)


def hear(*sentences):
    return speak(sentences, SOUNDS | OTHERS, seed=1)


@pytest.mark.parametrize("options", [{}, {"rejection": 0}, {"rejection": 0, "beam": 1e-3}])
def test_a_grammar_gives_one_of_its_phrases_or_nothing(decoder, options):
    frames = hear(*sentences_of(SOUNDS | OTHERS, 20), "low", "mid mid")
    decoder.set_params(language_model=Grammar(PHRASES), **options)
    found = decoder.decode(frames, n_best=3)
    assert {each.text for best in found for each in (best, *best.alternatives)} <= {"", *PHRASES}
    assert list(decoder.predict(frames)) == [each.text for each in found]


def test_what_is_not_a_command_is_rejected_by_default(decoder):
    others = hear("wol", "lid dim", "low lid", "high wol dim", "dim low mid")
    decoder.set_params(language_model=Grammar(PHRASES))
    assert list(decoder.predict(hear(*PHRASES))) == PHRASES
    assert set(decoder.predict(others)) == {""}
    assert {"low mid", "high"} <= set(decoder.set_params(rejection=0).predict(others))


def test_a_grammar_may_be_a_file_and_be_given_to_fit(tmp_path):
    path = tmp_path / "commands.gram"
    path.write_text("#JSGF V1.0;\ngrammar g;\npublic <c> = low [mid] | high+;\n")
    decoder = quick_decoder(language_model=path, random_state=0).fit(speak(Y, SOUNDS), Y)
    said = ["low", "low mid", "high high high"]
    assert list(decoder.predict(hear(*said, "mid low"))) == [*said, ""]


def test_a_grammar_with_a_word_that_cannot_be_said_is_refused_and_changes_nothing(decoder):
    with pytest.raises(ValueError, match="'sideways'"):
        decoder.set_params(language_model=Grammar(["low", "high sideways"]))
    assert decoder.predict(hear("mid low"))[0] == "mid low"


def test_negative_examples_teach_what_to_ignore():
    def sighs(count, seed):
        """Like "high", but for a breathy last feature."""
        frames = speak(["high"] * count, SOUNDS, seed)
        pairs = zip(frames, frames.activity, strict=True)
        return frames.with_items(
            each + np.outer(active, 2 * np.eye(8)[7]) for each, active in pairs
        )

    frames, y = speak(Y, SOUNDS) + sighs(30, 0), [*Y, *[""] * 30]
    decoder = quick_decoder(estimator=FrameGMMClassifier(4), language_model=Grammar(PHRASES))
    for count, expected in ((len(Y), "high"), (len(y), "")):
        decoder.set_params(random_state=0).fit(frames[:count], y[:count])
        assert list(decoder.predict(hear(*PHRASES) + sighs(3, 1))) == PHRASES + [expected] * 3


def test_words_outside_the_vocabulary_get_low_confidences(decoder):
    known, unknown = (
        [word.confidence for each in decoder.decode(hear(*words)) for word in each.words]
        for words in (SOUNDS, OTHERS)
    )
    assert min(known) > 0.9 and max(unknown) < 0.2


def test_calibration_recovers_the_probability_of_being_right():
    rng, n = np.random.default_rng(0), 4000
    shares = rng.uniform(0.05, 0.99, n)
    truth = expit(-1 + 1.2 * logit(shares))
    found = [Evidence(["right"], each, *np.array([[30.0], [30], [-4]])) for each in shares[:, None]]
    model = ConfidenceModel().with_weights_for(found, rng.random(n) < truth)
    np.testing.assert_allclose([model.confidences(each)[0] for each in found], truth, atol=0.04)


def test_a_boost_favours_a_word_and_adds_one_that_the_model_lacks(decoder):
    decoder.add_words({"lo": "A B"})
    decoder.set_params(language_model=NGramLanguageModel(1).fit(["low low low mid high lo"]))
    assert decoder.predict(hear("low mid"))[0] == "low mid"
    assert decoder.set_params(boost={"lo": 20}).predict(hear("low mid"))[0] == "lo mid"

    lexicon = {**LEXICON, "lid": "A D"}
    decoder = quick_decoder(lexicon=lexicon, max_tied_states=1).fit(speak(Y, SOUNDS), Y)
    assert decoder.set_params(boost={"Lid": 2}).predict(hear("lid mid"))[0] == "Lid mid"
    for boost, message in (({"zed": 2}, "'zed'"), (["low"], "dict"), ({"low": 0}, "factor")):
        with pytest.raises(ValueError, match=message):
            decoder.set_params(boost=boost)
    assert decoder.boost == {"Lid": 2}


def test_keywords_are_found_among_other_speech_with_their_times(decoder):
    decoder.add_words({"lid": "A D"})
    frames = hear("wol lid dim high low mid dim high", "wol dim")
    hits, none = decoder.spot(frames, ["Lid!", "high", "high low", "mid high"])
    assert [hit.label for hit in hits] == ["Lid!", "high", "high low", "high"]
    times = [[0.38, 0.56], [1.03, 1.21], [1.03, 1.49], [2.24, 2.42]]
    np.testing.assert_allclose([hit[1:3] for hit in hits], times, atol=0.02)
    assert none == []


@pytest.mark.parametrize(
    ("keywords", "message"), [(["?"], "none of them"), ([], "none of them"), (["zed"], "'zed'")]
)
def test_bad_keywords_are_refused(decoder, keywords, message):
    with pytest.raises(ValueError, match=message):
        decoder.spot(hear("low"), keywords)


def test_a_boost_that_could_do_nothing_is_refused(decoder):
    with pytest.raises(ValueError, match="only its own words"):
        decoder.set_params(language_model=Grammar(["low"]), boost={"mid": 5})
    assert (decoder.language_model, decoder.boost) == ("bigram", None)
    with pytest.raises(ValueError, match="'zed'"):
        quick_decoder(boost={"zed": 5}).fit(speak(Y, SOUNDS), Y)


def test_a_boost_counts_as_language_and_not_as_a_better_fit(decoder):
    [plain] = decoder.decode(hear("mid"))
    [boosted] = decoder.set_params(boost={"mid": 100}).decode(hear("mid"))
    assert boosted.acoustic_score == pytest.approx(plain.acoustic_score, abs=0.01)
    assert boosted.lm_score == pytest.approx(plain.lm_score + np.log(100), abs=0.01)


def test_a_keyword_with_an_untrained_letter_is_refused():
    with pytest.raises(ValueError, match="Only the letters"):
        quick_decoder(lexicon="letters", n_states=1).fit(speak(Y, SOUNDS), Y).spot(
            hear("low"), "slow"
        )


def test_adaptation_learns_nothing_from_rejected_speech():
    network = FrameMLPClassifier((16,), context=1, max_iter=4, learning_rate_init=0.02)
    decoder = quick_decoder(estimator=network, language_model=Grammar(["high"]), random_state=0)
    others = hear(*["low mid low"] * 5)
    assert set(decoder.fit(speak(Y, SOUNDS), Y).predict(others)) == {""}
    assert decoder.adapt(others).estimator_ is decoder.estimator_
