import pytest
from skysieve.host.errors import SkySieveError
from skysieve.models.fullres import Network
from skysieve.models.purpose import POINTS
from skysieve.models.recipe import load_recipe
from support.recipes import TINY_RECIPE, write_recipe


def test_fullres_has_the_papers_size_and_field():
    shape = load_recipe("fullres").shape
    assert sum(parameter.numel() for parameter in Network(shape, POINTS).parameters()) == pytest.approx(
        60_000, rel=0.05
    )
    assert (shape.block, 2 * shape.margin + 1) == (1, 15)


def test_a_recipe_saved_by_windows_reads_the_same(tmp_path):
    clean = load_recipe(write_recipe(tmp_path))
    (tmp_path / "tiny.toml").write_text(TINY_RECIPE, encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(tmp_path / "tiny.toml") == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("crowding", "crowdng", "unknown key data.crowdng"),
        ("crop = 48", "", "data.crop is missing"),
        ("steps = 300", 'steps = "300"', "train.steps cannot be '300'"),
        ("steps = 300", "steps = 0", "must be positive"),
        ("kernels = [3, 3]", "kernels = [3]", "one entry a layer"),
        ("rate = 0.03", "rate = 0,03", "line 22"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(SkySieveError, match=f"tiny.toml: .*{message}"):
        load_recipe(write_recipe(tmp_path, old, new))
