# A driverless shuttle. It brakes gently, as passengers may be standing.
/**:
  ros__parameters:
    vehicle:
      width_m: 2.0
      height_m: 2.7
      bumper_m: 3.5
      rear_m: 1.0
      decel_mps2: 3.0
      jerk_mps3: 10.0
      delay_s: 0.2
      standoff_m: 1.5
      on_fault: brake
    camera:
      behind_bumper_m: 0.3  # used only when no transform gives the mount
    range:
      clearance_m: 0.2
