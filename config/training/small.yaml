# The recipe of the `small` model. docs/training.md says how to lay the data out.
out: runs/small
steps: 2200
start:
  design: small
  backbone: facebook/dinov2-small
  frozen_blocks: 4
  rank: 48
  tensors: data/small-1.safetensors
data:
  photos:
    - {path: data/rgbd/nyu/train, weight: 0.545}
    - {path: data/rgbd/icl_nuim/train, weight: 0.005}
    - {path: data/rgbd/tartanair/train, weight: 0.01}
    - {path: data/generated/photos, weight: 0.4}
    - {path: data/generated/train, weight: 0.04}
  panoramas:
    - {path: data/generated/train}
  photos_per_step: 6
  panoramas_per_step: 1
  augment: robot
  fisheyes: 0.15
  tokens: [220, 440]
  first_tokens: 144
  aspects: [1.333, 1.333, 1.333, 1.333, 1.778, 1.778, 1, 0.75]
loss:
  weights: {shape: 1, metric: 0.5, overlook: 2, slope: 0.7, seam: 1, mask: 0.3, focal: 0.2}
  panorama_weight: 4
optimizer:
  rate: 3.0e-4
  backbone_rate: 1.0e-4
  muon_rate: 8.0e-4
  betas: [0.9, 0.98]
  warmup: 50
  clip: 0.5
