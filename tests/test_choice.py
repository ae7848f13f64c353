import numpy as np

from rimline.choice import choose


def by_group(groups):
    return lambda i, j: float(groups[i] == groups[j])


def test_leader_comes_first_and_repeats_are_passed_over():
    assert choose([1, 9, 8, 7, 3, 2, 0], by_group("abbcade")) == [1, 3, 4, 5]


def test_scores_that_are_not_finite_or_far_behind_are_left_out():
    assert choose([np.nan, 5, -np.inf, 4, 1], by_group("abcde"), margin=2) == [1, 3]
    assert choose([], by_group("")) == []
