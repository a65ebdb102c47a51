defaults:
  - override hydra/sweeper: optuna
  - _self_

model: {lr: 0.1, kind: small}

hydra:
  mode: MULTIRUN
  sweeper:
    n_trials: 3
    direction: maximize
    sampler: {seed: 7, n_startup_trials: 2}
    params:
      model.lr: tag(log, interval(1e-4, 1))
      model.kind: small,'a,b'
      +extra: range(1, 7, 3)
