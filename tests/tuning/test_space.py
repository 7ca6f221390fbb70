"""Parameters, restrictions and the expressions of a launch."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import warpglass as wg
from warpglass.cli.tune import parameter


def variants(parameters, kernel="k", grid=1, block=1, budget=None, **keywords):
    return wg.Tuner("", kernel, parameters, grid, block, **keywords).variants(budget)


def test_a_launch_is_worked_out_from_text_functions_and_constants():
    (found,) = variants(
        {"T": [24], "TYPE": ["float"]},
        kernel="k<TYPE, 2 * T>",
        grid="ceil(100 / T), 100 // T",
        block=("T", lambda values: values["T"] // 2, 1),
        shared_bytes="T * T * 4",
    )
    assert (found.kernel, found.grid, found.block) == ("k<float, 2 * 24>", (5, 4), (24, 12, 1))
    assert found.shared_bytes == 2304


def test_a_size_that_is_not_whole_spoils_its_variant_alone():
    found = variants({"T": [0, 3, 4]}, grid="100 / T")
    assert [each.grid for each in found] == [(), (), (25,)]
    assert "zero" in found[0].flaw and "ceil()" in found[1].flaw


def test_restrictions_leave_what_all_of_them_allow():
    rules = ["X * Y <= 8 && X >= Y", lambda values: values["X"] != 3, "4 % Y == 0"]
    found = variants({"X": range(1, 5), "Y": range(5)}, restrict=rules)
    assert [tuple(each.parameters.values()) for each in found] == [(1, 1), (2, 1), (2, 2), (4, 1), (4, 2)]


def test_a_larger_budget_keeps_the_variants_of_a_smaller_one():
    space = {"A": range(40), "B": range(40)}
    few, many = ({tuple(each.parameters.values()) for each in variants(space, budget=n)} for n in (20, 200))
    assert (len(few), len(many)) == (20, 200) and few < many
    assert len({a for a, _ in few}) > 10


@pytest.mark.parametrize(
    ("parameters", "keywords", "message"),
    [
        ({"T": [1]}, {"grid": "N / T"}, "uses N; the parameters are T"),
        ({"T": [1]}, {"grid": "T +"}, "not an expression"),
        ({"T": [1]}, {"grid": "open('file')"}, "cannot work out"),
        ({"T": [1]}, {"restrict": "T > 1"}, "rule out all"),
        ({"T": []}, {}, "has no values"),
        ({"T": "8,16"}, {}, "takes a list"),
        ({"a b": [1]}, {}, "cannot name a parameter"),
        ({"A": range(10**12), "B": range(2)}, {}, "the limit is 1,000,000"),
    ],
)
def test_mistakes_are_named(parameters, keywords, message):
    with pytest.raises(wg.Error, match=message):
        variants(parameters, **keywords)


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",", " , "]))
def test_listed_values_come_back(values, comma):
    assert parameter(f" T = {comma.join(map(str, values))}") == ("T", values)


@given(st.text("T=0123456789.,:- f", max_size=12))
def test_any_parameter_is_read_or_refused(text):
    try:
        name, values = parameter(text)
    except wg.Error as error:
        assert "NAME=8,16,32" in str(error)
    else:
        assert name == text.partition("=")[0].strip() and "" not in values[:3]


def test_ranges_include_their_end():
    assert list(parameter("B=32..128:32")[1]) == [32, 64, 96, 128]
    assert parameter("V=float4,0.5f,0.25,010")[1] == ["float4", "0.5f", 0.25, "010"]
