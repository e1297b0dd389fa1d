# Copy this file, change it, and pass it as params_file:=FILE. docs/node.md lists every parameter.
/**:
  ros__parameters:
    camera: pinhole
    model: large
    tokens: 0
    normals: false
    mount: {roll: 0.0, pitch: 0.0, yaw: 0.0}  # degrees; a positive pitch looks down
    camera_height: 0.0  # metres above the floor, which then sets the scale; 0 is unknown
    edge_tolerance: 0.08
    max_points: 30000
