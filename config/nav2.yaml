# Merge these into your Nav2 parameters. docs/navigation.md says how to fit them to your robot.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [depthmaster_layer, inflation_layer]
      # A layer of its own, so that a lidar cannot clear what only the camera sees.
      depthmaster_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        max_obstacle_height: 3.0  # the scan lies at the camera's height, which must be under this
        observation_sources: scan  # or `scan points`
        scan:
          topic: /depthmaster/scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          max_obstacle_height: 3.0
          obstacle_max_range: 3.0  # under scan.range_max, or Nav2 marks every free bearing there
          raytrace_max_range: 3.5
          raytrace_min_range: 0.5  # at least the blind radius
          expected_update_rate: 1.0  # seconds, despite its name
        points:
          topic: /depthmaster/points
          data_type: PointCloud2
          marking: true
          clearing: false  # a ray to a far point would clear a nearer wall that was taken for sky
          min_obstacle_height: 0.2
          max_obstacle_height: 1.0
          obstacle_max_range: 3.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    source_timeout: 1.0  # over the camera's latency and one frame's time together
    polygons: [stop, slow]
    stop:
      type: circle
      radius: 0.5  # beyond the blind radius
      action_type: stop
      min_points: 2  # on Humble, max_points: 1
    slow:
      type: circle
      radius: 1.0
      action_type: slowdown
      slowdown_ratio: 0.4
      min_points: 2
    observation_sources: [scan]
    scan:
      type: scan
      topic: /depthmaster/scan
