# A delivery or service robot.
/**:
  ros__parameters:
    vehicle:
      width_m: 0.6
      height_m: 1.2
      bumper_m: 0.4
      rear_m: 0.4
      decel_mps2: 2.0
      jerk_mps3: 20.0
      delay_s: 0.1
      standoff_m: 0.5
      on_fault: brake
    camera:
      behind_bumper_m: 0.1  # used only when no transform gives the mount
    range:
      clearance_m: 0.1
