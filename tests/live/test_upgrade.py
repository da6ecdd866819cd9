"""A run that the released format 1 began carries on here."""

import pytest

from tests.support import released


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return released.unpack(tmp_path_factory.mktemp("released"))


@pytest.mark.parametrize("stage", released.STAGES)
def test_a_format_1_run_carries_on_and_can_be_undone(new_site, team, source, stage):
    site = new_site(n=100)
    annotators = [*map(site.annotator, team[:2])]
    in_hand = released.run_until(stage, site, source, annotators)
    answered, machine = site.answered(), site.machine_annotations()
    site.connect(site.url)
    drawn = site.drawn()
    if in_hand:
        annotators[1].submit(in_hand, site.truth[in_hand])
    assert site.finish(annotators[0]).phase == "finished"
    site.check()
    assert len(site.human_work) == len(site.answered()), "no question is asked twice"
    assert site.drawn()[: len(drawn)] == drawn
    if stage != "labelling":
        assert site.answered() <= answered | {in_hand}
        machine.pop(in_hand, None)
        assert site.machine_annotations().items() >= machine.items()
    site.hlq("undo", "--yes")
    site.check_undone()
