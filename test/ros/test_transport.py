import pytest

from yolo_ped.ros import transport


@pytest.mark.parametrize(
    ("limit", "environment", "profile"),
    [
        (4194304, {}, transport.RECEIVER_PROFILE),
        (212992, {}, transport.SENDER_PROFILE),
        (4194304, {"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}, None),
        (4194304, {"ROS_LOCALHOST_ONLY": "1"}, None),
    ],
)
def test_a_profile_is_chosen_only_where_it_helps_and_overrides_nothing(
    tmp_path, monkeypatch, limit, environment, profile
):
    (tmp_path / "rmem_max").write_text(f"{limit}\n")
    monkeypatch.setattr(transport, "SOCKET_LIMIT", tmp_path / "rmem_max")
    assert transport.profile_for(environment) == profile
