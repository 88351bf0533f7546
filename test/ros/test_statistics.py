import pytest

from yolo_ped.ros.statistics import Statistics


def test_rates_cover_the_last_seconds_and_counts_cover_all():
    statistics = Statistics(0.0)
    for index in range(200):
        now_s = 0.05 + index / 10
        statistics.arrived(now_s, displaced=index % 2 == 1)
        if index % 2 == 0:
            statistics.finished(now_s + 0.03, now_s, (0, 1) if index < 100 else (1, 2) if index % 10 else (1,))
    values = statistics.values(20.0)
    assert (values["camera_hz"], values["result_hz"]) == (10, 5)
    assert values["latency_mean_ms"] == pytest.approx(30)
    assert values["head_usage"] == "1: 100%, 2: 80%"
    assert (values["frames_received"], values["frames_processed"], values["frames_skipped"]) == (200, 100, 100)
