extends: ../paper.yaml
out: runs/panoramas_only
data: {photos: [], panoramas_per_step: 256}
