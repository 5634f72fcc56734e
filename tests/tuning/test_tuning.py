import math

import numpy as np
import pytest
import torch

from crossfind.embedder import elastic, heads
from crossfind.embedder.encoder import Role, States
from crossfind.errors import BadRequestError
from crossfind.library import Library
from crossfind.model.content import Modality, unit
from crossfind.tuning import losses
from crossfind.tuning import workflow as tuning
from tests import fakes
from tests.making import put, tone, wav
from tests.support import assert_like_a_clean_run, contents, find, ingest, paths

SIMILARITIES = torch.tensor([[0.5, 0.45, 0.1, 0.9]])  # the positive, two negatives, and a pair with the same text
POSITIVE, NEGATIVES = torch.tensor([0]), torch.tensor([[False, True, True, False]])
HARD = 2 / (1 + math.exp(0.5 * (0.1 - 0.45)))


def test_hard_negative_weights():
    assert losses.negative_weights(SIMILARITIES, NEGATIVES)[0].tolist() == pytest.approx([0, HARD, 2 - HARD, 0])


def test_a_pair_that_shares_the_text_is_no_negative():
    right, near, far = (math.exp(similarity / 0.07) for similarity in (0.5, 0.45, 0.1))
    wanted = math.log(right / (right + HARD * near + (2 - HARD) * far))
    assert losses.positive_log_probability(SIMILARITIES, POSITIVE, NEGATIVES).item() == pytest.approx(wanted, abs=1e-5)


def test_focal_weights_have_mean_one_and_no_gradient():
    log_probability = torch.tensor([0.9, 0.6]).log().requires_grad_()
    (loss := losses.focal_info_nce(log_probability)).backward()
    assert loss.item() == pytest.approx(-(0.4 * math.log(0.9) + 1.6 * math.log(0.6)) / 2)
    assert log_probability.grad.tolist() == pytest.approx([-0.2, -0.8])


def test_distillation_is_forward_kl_weighted_by_doubt():
    teacher, student = 0.07 * torch.tensor([[0.8, 0.2]]).log(), torch.zeros(1, 2)
    divergence = 0.8 * math.log(0.8 / 0.5) + 0.2 * math.log(0.2 / 0.5)
    assert losses.distillation(teacher, student, torch.tensor([0.75])).item() == pytest.approx(
        (0.1 + 0.4 * 0.25) * divergence
    )


def test_triplet_and_diversity():
    assert losses.triplet(SIMILARITIES, POSITIVE, NEGATIVES).item() == pytest.approx((0.05 + 0) / 2)
    latents = torch.tensor([[[1, 0], [0.8, 0.6], [-0.28, 0.96]]])  # overlaps of 0.8, 0.352, and one below 0
    assert losses.diversity(latents, dropout=0).item() == pytest.approx(2 * ((0.8 - 0.25) + 0.352**2) / 9)


def test_sliced_wasserstein_pooling():
    latents, references = torch.tensor([[5.0, 0], [1, 2]]), torch.tensor([[0.0, 1], [2, -3]])
    assert heads.sliced_wasserstein(latents, references, torch.eye(2)).tolist() == pytest.approx([5 - 2, 0 + 3])


@pytest.mark.parametrize("name", heads.HEADS)
def test_an_untrained_head_changes_nothing_and_padding_changes_no_vector(name):
    random = np.random.default_rng(0)
    states = [
        States(unit(random.normal(size=16)), unit(random.normal(size=(3, 8))), unit(random.normal(size=(n, 16))))
        for n in (4, 9)
    ]
    head = heads.HEADS[name](batch := heads.Batch.of(Modality.SOUND, states)).eval()
    assert torch.allclose(head(batch)[0], batch.vectors)
    torch.nn.init.normal_(head.out.weight)
    assert torch.allclose(head(batch)[0][0], head(heads.Batch.of(Modality.SOUND, states[:1]))[0][0], atol=1e-4)


def test_a_fitted_projection_keeps_neighbours_better_than_a_prefix():
    random = np.random.default_rng(0)
    rotation = np.linalg.qr(random.normal(size=(96, 96)))[0]
    vectors = unit(random.normal(size=(900, 96)) / np.arange(1, 97) ** 0.7 @ rotation)
    fit, held = vectors[:600], vectors[600:]

    def agreement(narrow):
        full, short = (np.argsort(-each @ each.T)[:, 1:11] for each in (held, unit(narrow)))
        return (full[:, :, None] == short[:, None, :]).any(axis=2).mean()

    basis = elastic.basis([fit[:500], fit[500:]])
    assert basis @ basis.T == pytest.approx(np.eye(96), abs=1e-4)
    assert agreement(held @ elastic.projection([fit], 16).T) > agreement(held[:, :16]) + 0.1


FAULTS = {"knocking": 310, "whining": 1_510, "grinding": 2_710}


class Showing(fakes.FakeEncoder):
    def states(self, items, detail):
        return [
            States(vector, np.stack([vector, -vector]), np.stack([vector] * 3))
            for vector in self.encode(items, Role.CANDIDATE)
        ]


@pytest.fixture
def untaught(settings, folder, tmp_path):
    recordings = {
        f"{number}{take}.wav": (word, wav(tone(hertz, 1, seed=take)))
        for number, (word, hertz) in enumerate(FAULTS.items())
        for take in range(4)
    }
    put(tmp_path / "pairs", {name: data for name, (_, data) in recordings.items()})
    put(
        tmp_path / "pairs",
        {"pairs.csv": "File;Text\r\n" + "".join(f"{name};{word}\r\n" for name, (word, _) in recordings.items())},
    )
    with Library(settings, lambda *_: Showing()) as library:
        ingest(
            library,
            put(
                folder,
                {f"{n}.wav": wav(tone(hertz, 1, seed=9)) for n, hertz in enumerate(FAULTS.values())}
                | {"a.txt": "flywheel"},
            ),
        )
        yield library


@pytest.mark.parametrize(
    ("head", "encoded"),
    [
        (None, 0),
        pytest.param("fusion", 3, marks=pytest.mark.slow),
        pytest.param("resampler", 3, marks=pytest.mark.slow),
    ],
)
def test_tuning_names_sounds_and_is_undone(untaught, folder, tmp_path, head, encoded):
    before = contents(untaught)
    assert find(untaught, "whining") == []
    report = untaught.tune(tmp_path / "pairs/pairs.csv", head)
    assert (report.adopted, [result.head for result in report.results]) == (head or "linear", ["frozen", *heads.HEADS])
    assert untaught.ingest() == encoded
    assert [paths(find(untaught, word))[0] for word in FAULTS] == ["0.wav", "1.wav", "2.wav"]
    assert contents(untaught)[-1] == before[-1]  # the text has not moved
    ingest(untaught, put(folder, {"later.wav": wav(tone(1_510, 1, seed=8))}))
    assert set(paths(find(untaught, "whining"))) == {"1.wav", "later.wav"}
    untaught.start_reindex()
    untaught.prune()
    assert untaught.status().tuned
    untaught.undo_tuning()
    assert untaught.ingest() == 1
    assert_like_a_clean_run(untaught, folder)


def test_pairs_come_from_links_too(untaught, tmp_path):
    ingest(untaught, tmp_path / "pairs")
    report = untaught.tune(None, "linear")
    assert (report.trained_on, report.held_out, report.results[1].named) == (9, 3, 1)


def test_a_head_that_upsets_the_rest_of_the_library_is_not_adopted(untaught, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "INTACT", 0.99)
    ingest(untaught, tmp_path / "pairs")
    report = untaught.tune(None, None)
    assert (report.adopted, "rest of the ranking" in report.reason) == (None, True)


def test_a_head_that_does_not_win_is_not_adopted(untaught, tmp_path, monkeypatch):
    monkeypatch.setattr(heads.Head, "learning_rate", 0)
    assert untaught.tune(tmp_path / "pairs/pairs.csv", None).adopted is None
    assert (untaught.ingest(), untaught.status().tuned) == (0, False)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a,b\nc,d\n", "`text` and a `file`"),
        ("text,file\nx,no.wav\n", "row 2: there is no file"),
        ("text,file\nx,t.csv\n", "there are 1"),
    ],
)
def test_bad_pairs_name_their_cause(sqlite_settings, folder, table, cause):
    with Library(sqlite_settings, fakes.load) as library, pytest.raises(BadRequestError, match=cause):
        library.tune(put(folder, {"t.csv": table}) / "t.csv", None)
