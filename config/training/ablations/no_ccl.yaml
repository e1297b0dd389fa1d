extends: ../paper.yaml
out: runs/no_ccl
loss:
  weights: {ccl: 0}
