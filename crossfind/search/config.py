"""Every constant of the ranking, with its reason. Scores are in standard deviations above chance."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class RankingConfig:
    # Mechanisms, which `benchmarks.ablation` switches off one at a time
    calibrate: bool = True  # or else raw cosines, and nothing is weak
    use_keywords: bool = True
    compose: bool = True  # or else a hit is as good as its best clause
    follow_links: bool = True

    # Understanding
    query_tokens: int = 256  # attention grows with the square; the rest of a pasted log still counts as keywords
    most_terms: int = 48  # each is a pass over its postings
    most_literals: int = 8
    liked_segments: int = 3  # stand for a liked hit that is a whole file

    # Retrieval
    depth: int = 24  # candidates from one look into one index; each is then loaded and scored
    narrow_depth: int = 2  # times as many from a narrow collection, which ranks roughly
    fetched: int = 96  # asked of the index, so that a file that crowds the list seldom costs a second call
    per_file: int = 6  # of those; enough for a hit and its next best places
    fewest_files: int = 10  # a page of hits
    postings: int = 2_000  # ranked for one query at most, which keeps its time the same in any size of library
    words_floor: float = 1.5  # what words put under this is too far under chance to be worth scoring
    against_weight: float = 0.5  # of a "not like" in the joint direction; any more, and it would lead the search
    first_block: int = 20  # hits. A later block never reorders an earlier one, so paging is stable.

    # Calibration. The spreads are those of the centred cosine between unrelated things, on the default model.
    spread_within: float = 0.13
    spread_across: float = 0.075  # two modalities share less
    damping: float = 0.05  # a direction that holds this share of a modality's variance is shrunk by the root of 2
    sample: int = 256  # of the library's segments; the mean is steady by then
    sample_per_asset: int = 16  # so that one long recording does not define what is usual
    raw_centre: float = 0.57  # these two stretch a raw cosine to about the calibrated scale
    raw_spread: float = 0.04

    # The weak line: about the best score that so many unrelated segments would reach
    weak_base: float = 1.55
    weak_slope: float = 0.24  # for each e-fold of segments in scope
    weak_lowest: float = 2.4  # a handful of segments is no reason to trust a poor match
    weak_highest: float = 3.6  # in a very large library the best of the rest are no longer unrelated

    # Keywords
    keyword_weight: float = 2.0  # for holding every term; by the square of the share, so a stray word adds little
    phrase_weight: float = 1.0  # for the whole query, word for word
    name_weight: float = 0.5  # a word in a file's name counts for all of the file, but says less than one in the text
    keywords_alone: float = 4.2  # what holding every term is worth without meaning: enough never to be weak
    meaning_of_codes: float = 2.0  # the encoder finds all part numbers alike, so its score for one stays under chance
    literal_lead: float = 20.0  # for each literal that matches: above any other score, so that these come first
    tie_break: float = 0.05  # the slope that keeps scores in order past a cap

    # Composed queries
    enough: float = 5.0  # a clause counts in full up to here, so that one great match cannot carry a hit
    weakest_weight: float = 0.5  # extra for the weakest clause, so that matching both beats matching one
    beside_cost: float = 0.5  # a match on the same page or moment, in another modality, is second-hand
    against_allowance: float = 1.0  # anything is this like a "not like" by chance

    # Links. A match under the first two is not followed, so that unrelated attachments change nothing.
    strong_example: float = 2.6
    strong_words: float = 4.0
    softness: float = 0.8  # a match this much worse than another has 1/e of its say
    voting_range: float = 3.0  # softnesses under the best, where a say is down to a twentieth
    votes: int = 6  # each may cost a pass of the encoder
    carried_characters: int = 200  # a ticket's opening says what the fault was
    step_cost: float = 0.3  # what is reached through a link ranks under the match that led there
    linked_cost: float = 0.01  # and the linked segment itself, just under
    direct_weight: float = 0.3  # the link and the direct match are separate evidence, so they add up
    scaling_sample: int = 4  # the nearest to a vote, whose best sets the scale of its scores

    # Grouping
    longest_moment: float = 45.0  # seconds; a longer hit points at nothing
    nearly: float = 0.88  # of a moment's best score; a neighbour this good is more of the same match
    moment_gap: float = 0.5  # seconds between neighbours that still make one moment
    more_places: int = 4  # beneath a file's hit
    same_kind_decay: float = 0.3  # a file is most like its own kind, so each further hit of that kind gives way

    # Presenting
    notable: float = 2.0  # the score from which something is given as a second reason
    told_clause: float = 1.5  # a clause that scores less is not given as a reason, unless it is the best
    told_share: float = 0.3  # of the query's words, from which a hit is said to match by keyword
    shown_scale: float = 1.5  # the excess over the weak line that is shown as 0.75, so that good scores still differ
    snippet_characters: int = 300  # a few lines on a phone

    def weak_threshold(self, candidates: int) -> float:
        if not self.calibrate:
            return -100
        expected = self.weak_base + self.weak_slope * math.log(candidates or 1)
        return min(max(expected, self.weak_lowest), self.weak_highest)
