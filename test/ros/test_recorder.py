import errno
import threading
from types import SimpleNamespace

import pytest
import yaml
from small_bags import noise

from yolo_ped.bags.reader import open_bag
from yolo_ped.errors import InputError
from yolo_ped.messages.message import IMAGE
from yolo_ped.messages.sensors import image_message
from yolo_ped.node_settings import RecorderSettings
from yolo_ped.results import Alert, Health, Level
from yolo_ped.ros.events import EventFolder
from yolo_ped.ros.recorder import Entry, Event, Recorder

S = 10**9
ALERTS = {
    ".": Alert(Level.CLEAR, "", Health.OK),
    "B": Alert(Level.BRAKE, "a person", Health.OK),
    "F": Alert(Level.BRAKE, "silent", Health.FAULT, ("silent",)),
}


def drive(recorder, story, start_s=100, size=0):
    """One message and one alert a second."""
    for second, letter in enumerate(story, start_s):
        recorder.add(second * S, "/camera", IMAGE, SimpleNamespace(data=bytes(size), second=second))
        recorder.see(ALERTS[letter], second * S)


def recording(**settings):
    saved = []
    recorder = Recorder(RecorderSettings(**settings), lambda event, entries: saved.append((event, entries)))
    return recorder, saved


def seconds(entries):
    return [entry.message.second for entry in entries]


@pytest.mark.parametrize(("letter", "kind"), [("B", "BRAKE"), ("F", "FAULT")])
def test_an_event_holds_ten_seconds_before_and_five_after(letter, kind):
    recorder, saved = recording()
    drive(recorder, "FFF" + "." * 27 + letter * 20)
    recorder.close()
    ((event, entries),) = saved
    assert (event.kind, event.time_ns, event.cut_short) == (kind, 130 * S, False)
    assert seconds(entries) == list(range(120, 136))


def test_a_person_found_as_a_fault_ends_is_an_event():
    recorder, saved = recording()
    drive(recorder, "FFB")
    recorder.close()
    assert [event.kind for event, _ in saved] == ["BRAKE"]


def test_events_in_quick_succession_are_all_covered():
    recorder, saved = recording()
    drive(recorder, "." * 20 + "B.B.B" + "." * 20)
    recorder.close()
    assert [seconds(entries) for _, entries in saved] == [list(range(110, 126)), list(range(114, 130))]


def test_an_old_calibration_is_in_every_bag_and_an_open_event_is_saved_at_the_end():
    recorder, saved = recording()
    for second in (1, 2):
        recorder.add(second * S, "/info", "info", SimpleNamespace(second=second), lasting="latest")
    drive(recorder, "." * 20 + "B")
    recorder.close()
    assert seconds(saved[0][1]) == [2, *range(110, 121)]
    assert saved[0][1][0].time_ns == 110 * S


def test_a_looping_bag_does_not_mix_its_passes():
    recorder, saved = recording()
    drive(recorder, "...B")
    drive(recorder, "..B")
    recorder.close()
    assert [seconds(entries) for _, entries in saved] == [[100, 101, 102, 103], [100, 101, 102]]


def test_an_event_too_large_for_memory_loses_its_start_and_says_so():
    recorder, saved = recording(memory_mb=1)
    drive(recorder, "." * 20 + "B" * 6, size=100_000)
    recorder.close()
    assert seconds(saved[0][1]) == list(range(117, 126))
    assert "recorder.memory_mb" in recorder.problem


def test_a_disk_that_hangs_and_then_is_full_holds_nothing_up_and_is_reported():
    free = threading.Event()

    def save(*_):
        assert free.wait(60)
        raise OSError(errno.ENOSPC, "No space left on device")

    recorder = Recorder(RecorderSettings(), save)
    drive(recorder, ("." * 10 + "B") * 5)
    assert "too slow" in recorder.problem
    free.set()
    recorder.close()
    assert "No space left" in recorder.problem


def test_the_oldest_events_make_room_and_nothing_else_is_touched(tmp_path):
    (tmp_path / "2020-01-01_00-00-00.0Z_notes").mkdir()
    (tmp_path / "2020-01-01_00-00-00.0Z_notes/mine.txt").write_bytes(bytes(2 * 10**6))
    folder = EventFolder(RecorderSettings(folder=str(tmp_path), disk_mb=1), {"model_sha256": "abc"}, bytes)
    entries = [Entry(S, "/camera", IMAGE, image_message(noise(0, (300, 400))), 363_000, None)]
    paths = [folder.save(Event("BRAKE", S, "a person"), entries, "policy: all\n") for _ in range(4)]
    assert [path.exists() for path in paths] == [False, False, True, True]
    assert len(list(tmp_path.iterdir())) == 3
    assert sum(file.stat().st_size for path in paths[2:] for file in path.iterdir()) <= 10**6
    assert yaml.safe_load((paths[-1] / "event.yaml").read_text())["model_sha256"] == "abc"
    with open_bag(paths[-1]) as bag:
        assert list(bag.counts.values()) == [1]
    with pytest.raises(InputError, match=r"exceed recorder\.disk_mb"):
        folder.save(Event("BRAKE", S, ""), entries * 3, "")
    assert all(path.exists() for path in paths[2:])
