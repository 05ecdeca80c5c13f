"""audio_oracle.py write|check FOLDER: the audio example's steps, in SciPy.

The first writes in.wav. The second compares out.npy with its features, and prints the peaks of the
first frame.
"""

import sys
from pathlib import Path

import numpy as np
import scipy.fft
import scipy.io.wavfile

RATE, WIDTH, HOP, BANDS = 22050, 512, 160, 40

folder = Path(sys.argv[2])
tone = 9000 * np.sin(2 * np.pi * 1000 / RATE * np.arange(40000))
sound = (tone[:, None] + np.random.default_rng(1).normal(0, 2000, (len(tone), 2))).astype(np.int16)
if sys.argv[1] == "write":
    scipy.io.wavfile.write(folder / "in.wav", RATE, sound)
    sys.exit()

frames = np.lib.stride_tricks.sliding_window_view(sound.mean(1) / 32768, WIDTH)[::HOP]
power = np.abs(scipy.fft.rfft(frames * np.hanning(WIDTH + 1)[:-1])) ** 2
edges = 700 * ((1 + RATE / 2 / 700) ** np.linspace(0, 1, BANDS + 2) - 1)
hertz = scipy.fft.rfftfreq(WIDTH, 1 / RATE)
filters = np.stack([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(BANDS)], 1)
levels = np.log(power @ filters + 1e-6)
expected = (levels - levels.mean(1, keepdims=True)) / np.sqrt(levels.var(1, keepdims=True) + 1e-5)
np.testing.assert_allclose(np.load(folder / "out.npy"), expected, atol=1e-3)
print("{:.0f}, {:.0f} and {:.0f} Hz".format(*edges[1 + np.argsort(-expected[0])[:3]]))
