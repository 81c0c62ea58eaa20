import numpy as np
import pytest

from sszsl.semantic.words import read_words, word_vector

gensim = pytest.importorskip("gensim")
KEYS = ["Turkey", "turkey", "hot", "dog", "Eiffel_Tower", "sea", "turtle", "hot_dog"]
VECTORS = np.random.default_rng(0).normal(size=(len(KEYS), 6)).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.txt", {}),
        ("a.bin", {"binary": True}),
        ("a.bin.gz", {"binary": True}),
        ("glove.txt", {"write_header": False}),
    ],
)
def test_names_find_their_vectors_in_every_format(name, options, tmp_path):
    vectors = gensim.models.KeyedVectors(6)
    vectors.add_vectors(KEYS, VECTORS)
    vectors.save_word2vec_format(str(tmp_path / name), **options)
    expected = {
        "TURKEY": VECTORS[1],
        "Hot-Dog": VECTORS[7],
        "eiffel tower": VECTORS[4],
        "the sea turtle": VECTORS[5:7].mean(0),
    }
    words = read_words(tmp_path / name, expected)
    for label, vector in expected.items():
        np.testing.assert_allclose(word_vector(words, label), vector, atol=1e-6)
    assert word_vector(words, "okapi") is word_vector(words, "sea okapi") is None


def test_fasttext_composes_a_word_that_it_never_met(tmp_path):
    model = gensim.models.FastText([KEYS], vector_size=6, min_count=1, bucket=50, workers=1)
    gensim.models.fasttext.save_facebook_model(model, str(tmp_path / "a.bin"))
    np.testing.assert_allclose(
        word_vector(read_words(tmp_path / "a.bin", ["turtles"]), "turtles"), model.wv["turtles"], atol=1e-6
    )


def test_another_file_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("some plain words\n")
    with pytest.raises(ValueError, match="not a word2vec"):
        read_words(tmp_path / "a.txt", ["cat"])
