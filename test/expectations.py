"""What each launch file's nodes must do. The launch tests and the tests that start the nodes directly share these."""

from world import Drivers, is_well

from yolo_ped.results import Health, Level


def robot_drives_until_its_camera_stops(world, namespace=""):
    """For a detector and a watchdog with the robot profile."""
    watchdog = f"{namespace}/yolo_ped_watchdog"
    alerts, brakes = world.tap("alert", watchdog), world.tap("brake", watchdog)
    assert alerts.next().health == Health.FAULT
    assert brakes.next()
    drivers = Drivers(world, namespace)
    alerts.next(is_well)
    brakes.next(lambda brake: not brake)
    drivers.picture = None
    assert alerts.next(lambda alert: "camera is silent" in alert.reason).level == Level.BRAKE
    brakes.next(bool)


def drawn_scene_brakes_in_time(world):
    """For a detector, a watchdog and `play` with no bag. At 30 km/h the car needs 7.2 m to stop."""
    alerts = world.tap("alert", "/yolo_ped_watchdog")
    brake = alerts.next(lambda alert: alert.level == Level.BRAKE)
    assert 7.2 < brake.gap_m < 16
    assert brake.health == Health.OK
    assert any(map(is_well, alerts))
