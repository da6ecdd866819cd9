import pytest

from hlq_ls_plugin.campaign.state.commands import Approve, ChangeSettings, Move, consume, send
from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.campaign.state.phases import TAKEN_BACK, Event, Phase, after
from hlq_ls_plugin.campaign.state.records import Run, Settings


@pytest.fixture
def state(tmp_path):
    return StateDir(tmp_path, "http://one.example")


def test_only_a_resume_or_an_undo_ends_a_pause():
    ending = {event for event in Event if after(Phase.PAUSED, event, Phase.WRITING) != "paused"}
    assert ending == {Event.RESUME, Event.UNDO}


@pytest.mark.parametrize("phase", sorted(TAKEN_BACK))
def test_only_a_start_begins_a_run_after_an_undo(phase):
    leaving = {event for event in Event if after(phase, event, Phase.WRITING) not in TAKEN_BACK}
    assert leaving == {Event.START}


def test_a_command_waits_for_the_writer(state):
    writer, other = state.open(1), state.open(1)
    with writer.driving():
        assert not send(other, Move(event=Event.PAUSE))
        assert other.get(Run).phase == "preparing"
        assert consume(writer)
    assert other.get(Run).phase == "paused"
    assert send(other, Move(event=Event.RESUME)) and other.get(Run).phase == "preparing"


def test_new_extra_params_replace_the_old_and_leave_flags(state):
    store = state.open(1)
    send(store, ChangeSettings(values={"budget": 9}))
    send(store, ChangeSettings(values={"epsilon": 0.02}, is_served=True))
    send(store, ChangeSettings(values={"seed": 3}, is_served=True))
    assert store.get(Settings).current.given == {"budget": 9, "seed": 3}
    assert store.get(Settings).accepted.given == {}, "until a turn has worked with them"


def test_a_label_that_is_written_again_needs_a_new_approval(state):
    store = state.open(1)
    store.record_written([1, 2], "label")
    send(store, Approve())
    store.record_written([2, 3], "label")
    assert store.approved() == {1}
