"""Synthetic speech."""

import shutil
import subprocess

import numpy as np
import pytest

from crossfind.media.decoding import containers
from crossfind.media.source import Source


def spoken(text):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
    data = subprocess.run(
        ["espeak-ng", "-s", "135", "-v", "en-us", "--stdout", text], capture_output=True, check=True
    ).stdout
    return np.concatenate(list(containers.samples(Source("a.wav", data))))
