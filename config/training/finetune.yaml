# Adapts a model to your own data; docs/finetuning.md. For the other, add start.model=large.
out: runs/mine
steps: 400
start: {model: small, frozen_blocks: 6, rank: 16}
data:
  photos:
    - {path: data/mine/train, label: sparse}
  validation: data/mine/val
  photos_per_step: 4
  augment: robot
  aspects: null
loss:
  weights: {shape: 1, metric: 1, focal: 0.2, points: 1, scale: 0.5, mask: 0.1, keep: 0.3}
  skip: {depth_model: [points, scale], point_model: [shape, metric]}
optimizer:
  rate: 1.0e-4
  betas: [0.9, 0.98]
  warmup: 20
  clip: 0.5
