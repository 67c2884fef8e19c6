import pytest

from turn_models.metrics.significance import chi_square, paired_t_test


def test_intentions_and_turns_are_not_independent_in_aldenehs_table_2():
    holds = [26_332, 8_066, 3_997, 3_887, 6_225, 752, 1_197]
    switches = [12_722, 5_227, 1_417, 3_203, 10_678, 2_369, 615]
    result = chi_square([holds, switches])
    assert result.p < 0.001
    assert result.degrees_of_freedom == 6


def test_chi_square_by_hand_with_an_unused_class():
    # Every expected count is 15, so the statistic is 4 * 25 / 15.
    result = chi_square([[10, 20], [0, 0], [20, 10]])
    assert (result.statistic, result.p) == pytest.approx((20 / 3, 0.00982), abs=1e-5)
    assert chi_square([[10, 20], [5, 10]]).p == pytest.approx(1)
    assert chi_square([[10, 20], [0, 0]]) is None


def test_paired_t_test_by_hand():
    # The differences are 1, 2 and 3, so t = 2 / (1 / sqrt(3)).
    result = paired_t_test([11, 22, 33], [10, 20, 30])
    assert (result.statistic, result.degrees_of_freedom, result.p) == pytest.approx((12**0.5, 2, 0.0742), abs=1e-4)
    assert paired_t_test([1, 2], [1, 2]) is None
    assert paired_t_test([1], [2]) is None
