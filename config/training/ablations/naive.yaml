# A panorama is shown whole, and not as six faces.
extends: ../paper.yaml
out: runs/naive
start:
  changes: {panorama: whole}
