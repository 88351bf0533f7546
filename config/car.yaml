# A passenger car with a driver, who takes over on a FAULT.
/**:
  ros__parameters:
    vehicle:
      width_m: 1.82
      height_m: 1.6
      bumper_m: 3.7
      rear_m: 1.0
      decel_mps2: 9.0
      jerk_mps3: 30.0
      delay_s: 0.2
      standoff_m: 1.0
      on_fault: warn
    camera:
      behind_bumper_m: 1.8  # used only when no transform gives the mount
    range:
      clearance_m: 0.2
