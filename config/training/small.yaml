# The recipe of the `small` model. docs/training.md says how to lay the data out.
out: runs/small
steps: 3000
start: {design: small, backbone: facebook/dinov2-small, frozen_blocks: 4, rank: 32}
data:
  photos:
    - {path: data/rgbd/nyu/train, weight: 0.5}
    - {path: data/rgbd/icl_nuim/train, weight: 0.005}
    - {path: data/rgbd/tartanair/train, weight: 0.01}
    - {path: data/generated/photos, weight: 0.4}
    - {path: data/generated/train, weight: 0.04}
    - {path: data/panoramas/indoor, format: pictures, label: own, sky: false, weight: 0.025}
    - {path: data/panoramas/outdoor, format: pictures, label: own, weight: 0.02}
  panoramas:
    - {path: data/generated/train, weight: 0.8}
    - {path: data/panoramas/indoor, format: pictures, label: own, sky: false, weight: 0.12}
    - {path: data/panoramas/outdoor, format: pictures, label: own, weight: 0.08}
  photos_per_step: 6
  panoramas_per_step: 1
  augment: robot
  tokens: [196, 500]
  aspects: [1.333, 1.333, 1.333, 1.333, 1.778, 1.778, 1, 0.75]
loss:
  weights: {shape: 1, metric: 0.5, slope: 0.5, seam: 0.5, mask: 0.3, focal: 0.2}
  panorama_weight: 4
optimizer:
  rate: 4.0e-4
  backbone_rate: 1.1e-4
  muon_rate: 1.0e-3
  betas: [0.9, 0.98]
  warmup: 50
  clip: 0.5
