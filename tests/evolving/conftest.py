import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def vowels(corpus):
    """Peterson and Barney's f0 to f3 in hertz, with the vowel and the speaker."""
    table = pd.read_csv(corpus("vowels/peterson_barney.csv"))
    return table[["f0", "f1", "f2", "f3"]], np.array(table.vowel, str), table.speaker.to_numpy()
