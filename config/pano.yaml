# Copy this file, change it, and pass it as params_file:=FILE. docs/node.md lists every parameter.
/**:
  ros__parameters:
    camera: equirect
    model: large
    tokens: 0
    normals: false
    edge_tolerance: 0.08
    max_points: 550000
