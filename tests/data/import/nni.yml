searchSpaceFile: nni_space.json
trialCommand: python3 train.py --data small
trialConcurrency: 2
maxTrialNumber: 3
maxExperimentDuration: 100h
tuner:
  name: TPE
  classArgs: {optimize_mode: maximize, tpe_args: {n_startup_jobs: 2}}
trainingService: {platform: local}
