# The losses as the paper writes them (Eq. 3 to 8 and A.1).
extends: large.yaml
out: runs/paper
loss:
  # The paper gives CCL no weight. At this one it starts about as large as in large.yaml.
  weights: {points: 0, edge: 0, normal: 1, ccl: 4.0e-7}
  form:
    cap: null
    limit_weights: false
    favour_detail: false
    squared_mask: true
    squared_normal: false
    scale_from_depth: true
    cosine_ccl: false
  skip: {dense: [], sparse: []}
