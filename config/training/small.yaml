# The recipe of the `small` model. docs/training.md says how to lay the data out.
out: runs/small
steps: 9000
start:
  design: small
  backbone: facebook/dinov2-small
  frozen_blocks: 2
  rank: 64
data:
  photos:
    - {path: data/rgbd/nyu/train, weight: 0.3}
    - {path: data/rgbd/icl_nuim/train, weight: 0.003}
    - {path: data/rgbd/tartanair/train, weight: 0.007}
    - {path: data/generated/photos, weight: 0.62}
    - {path: data/generated/train, weight: 0.07}
  panoramas:
    - {path: data/generated/train}
  photos_per_step: 28
  panoramas_per_step: 6
  augment: robot
  fisheyes: 0.3
  tokens: [220, 440]
  aspects: [1.333, 1.333, 1.333, 1.333, 1.778, 1.778, 1, 0.75]
loss:
  weights: {shape: 1, metric: 0.5, overlook: 2, slope: 0.7, seam: 1.5, mask: 0.3, focal: 0.2}
  panorama_weight: 4
optimizer:
  rate: 4.0e-4
  backbone_rate: 1.5e-4
  muon_rate: 1.0e-3
  betas: [0.9, 0.98]
  warmup: 100
  clip: 0.5
