# Our recipe for `large`: the paper's data and schedule, the losses of the authors' code, and a
# panorama's origin, detail and normals trained too. It is sized for 32 GPUs.
out: runs/large
steps: 200000
start:
  design: large
  backbone: facebook/dinov2-large
  changes: {transposed_positions: false, cube_normals: true}
data:
  # Table A2, in percent. docs/data.md says which sets need converting first.
  photos:
    - {path: data/Hypersim, weight: 5.12, format: hypersim, fov: [0.5, 1], optics: true}
    - {path: data/MVS-Synth, weight: 1.23}
    - {path: data/GTA-SfM, weight: 2.86, metric: false}
    - {path: data/UrbanSyn, weight: 2.15}
    - {path: data/TartanAir, weight: 5.12}
    - {path: data/IRS, weight: 5.73}
    - {path: data/KenBurns, weight: 1.64, metric: false}
    - {path: data/PointOdyssey, weight: 6.00}
    - {path: data/ARKitScenes, weight: 6.80, label: dense}
    - {path: data/BlendedMVS, weight: 12.27, label: dense, metric: false}
    - {path: data/Taskonomy-tiny, weight: 10.42, label: dense}
    - {path: data/MegaDepth, weight: 5.73, label: sparse, metric: false}
    - {path: data/A2D2, weight: 0.82, label: sparse}
    - {path: data/Waymo, weight: 5.00, label: sparse}
    - {path: data/Argoverse2, weight: 5.00, label: sparse}
    - {path: data/CARD, weight: 4.11, label: sparse}
  panoramas:
    - {path: data/Structured3D, format: structured3d, edge_tolerance: 0.1}
  photos_per_step: 205
  panoramas_per_step: 51
  width: 518
loss:
  weights:
    unaligned: 1
    points: 1
    local4: 1
    local16: 1
    local64: 1
    edge: 1
    normal: 0.1
    mask: 0.1
    scale: 0.1
    ccl: 0.2
optimizer: {rate: 5.0e-5, warmup: 1500}
run: {accumulate: 2, recompute: true, workers: 8, checkpoint_every: 1000}
