# The faces are not told where they look.
extends: ../paper.yaml
out: runs/no_conditioning
start:
  changes: {conditioning: none}
