# The recipe of the shipped `small` model. docs/training.md says how to lay the data out.
out: runs/small
steps: 3000
data:
  photos:
    - {path: data/rgbd/nyu/train, weight: 0.75}
    - {path: data/rgbd/icl_nuim/train, weight: 0.01}
    - {path: data/rgbd/tartanair/train, weight: 0.02}
    - {path: data/generated/train, weight: 0.22}
  panoramas:
    - {path: data/generated/train}
