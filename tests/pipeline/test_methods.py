import pytest

from meshwright.errors import InputError
from meshwright.pipeline.methods import METHODS, choose, default_of


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_every_name_leads_to_a_function(method):
    if method.extra == "neural":
        pytest.importorskip("torch")
    assert choose(method.name)[method.stage] is method
    assert callable(method.load())


def test_only_the_stages_named_are_chosen_and_the_others_have_a_default():
    assert {stage: m.name for stage, m in choose({"mapper": "global"}).items()} == {
        "mapper": "global"
    }
    assert [default_of(stage).name for stage in ("features", "depth", "fusion")] == [
        "sift",
        "patchmatch",
        "tsdf",
    ]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("sfit", "no method 'sfit'; choose from sift"),
        (["global", "incremental"], "both mapper methods"),
        ({"depth": "tsdf"}, "tsdf is a fusion method"),
        ({"colour": print}, "no stage 'colour'"),
    ],
)
def test_bad_choices_are_explained(choice, message):
    with pytest.raises(InputError, match=message):
        choose(choice)
