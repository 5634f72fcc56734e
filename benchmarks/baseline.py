"""The model card's recipe: sentence-transformers, in float32 on a CPU, and in bfloat16 with batches of 32 on a GPU."""

import sys

import av
import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer

from crossfind import checkpoints
from crossfind.settings import DEFAULT_MODEL, Settings


def load():
    transformers.logging.disable_progress_bar()
    folder = checkpoints.fetch(DEFAULT_MODEL, None, Settings.from_environment().cache).folder
    return SentenceTransformer(
        str(folder), model_kwargs={"dtype": torch.bfloat16 if torch.cuda.is_available() else torch.float32}
    )


def encode(model, inputs, **options):
    """One at a time on a CPU, where padding a batch only slows it."""
    return model.encode(inputs, batch_size=32 if torch.cuda.is_available() else 1, **options)


def encode_video(model, path):
    """Frames only, one a second, in consecutive chunks of 32."""
    frames = []
    with av.open(str(path)) as container:
        container.streams.video[0].thread_type = "AUTO"
        for frame in container.decode(video=0):
            if frame.time >= len(frames):
                frames.append(frame.to_ndarray(format="rgb24"))
    for start in range(0, len(frames), 32):
        model.encode(
            {"video": np.stack(frames[start : start + 32])}, processing_kwargs={"video": {"do_sample_frames": False}}
        )


if __name__ == "__main__":
    load().encode(sys.argv[1], prompt_name="query")
