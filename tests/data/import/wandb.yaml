program: train.py
project: demo
method: bayes
metric: {name: val/loss, goal: minimize}
run_cap: 3
parameters:
  optimizer.lr: {distribution: log_uniform_values, min: 1e-4, max: 1e-1}
  width: {distribution: q_uniform, min: 16, max: 64, q: 16}
  augment: {value: yes}
  layers: {value: [10, 5]}
early_terminate: {type: hyperband, max_iter: 27, s: 2}
