# The losses and view sizes of the authors' released code, with its treatment of panoramas.
extends: large.yaml
out: runs/authors
start:
  changes: {transposed_positions: true, cube_normals: false}
data: {width: null, tokens: [1200, 3600]}
loss:
  form: {panorama_shift: true}
  skip:
    panorama: [local4, local16, local64, edge, normal]
