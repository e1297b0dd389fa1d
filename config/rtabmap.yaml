# For rtabmap_slam's rtabmap, on a robot with odometry in TF. docs/navigation.md has the command.
/**:
  ros__parameters:
    frame_id: base_link
    odom_frame_id: odom
    subscribe_depth: true
    approx_sync: false  # colour, depth and calibration carry the same stamp
    # RTAB-Map takes its own parameters as text.
    Reg/Force3DoF: "true"
    Kp/MaxDepth: "5.0"
    Vis/MaxDepth: "5.0"
    Grid/Sensor: "1"
    Grid/3D: "false"
    Grid/RayTracing: "true"
    Grid/RangeMax: "3.0"
    Grid/NormalsSegmentation: "false"
    Grid/MaxGroundHeight: "0.15"
    Grid/MaxObstacleHeight: "1.0"
